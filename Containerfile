FROM python:3.11-slim-bookworm AS build
ARG EXTRAS=aws,gcp,nebius,oci
COPY . /source
ENV PIP_CONSTRAINT=/source/deploy/constraints.txt PIP_BUILD_CONSTRAINT=/source/deploy/constraints.txt
RUN python -m venv /opt/ofm && /opt/ofm/bin/pip install --no-cache-dir "/source[${EXTRAS}]"

FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends infiniband-diags \
    && rm -rf /var/lib/apt/lists/* && useradd --system --uid 10001 ofm
COPY --from=build /opt/ofm /opt/ofm
ENV PATH=/opt/ofm/bin:$PATH
USER 10001
EXPOSE 49021
ENTRYPOINT ["ofm"]
