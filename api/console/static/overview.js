// The summary, the alerts, the timeline and the cross-connects.
import { propose } from "./actions.js";
import { call, may, session } from "./api.js";
import { button, byId, element, line, show, table } from "./dom.js";

const SIGNS = { done: "✓", running: "…", refused: "⊘", rolled_back: "↩", needs_attention: "!" };
const STEPS = ["plan", "switch", "subnet", "publish"];

export function showStatus(status) {
  const tile = (name, value, wanting) =>
    element("div", { className: wanting ? "wanting" : "" }, element("dt", {}, name), element("dd", {}, `${wanting ? "△ " : ""}${value}`));
  show(
    byId("summary"),
    tile("Capacity", `${Math.floor(1000 * status.capacity) / 10}%`, status.capacity < 1),
    tile("Hosts cut", status.hosts.cut.length, status.hosts.cut.length),
    tile("Hosts degraded", status.hosts.degraded.length, status.hosts.degraded.length),
    tile("Links unknown", status.link_health.unknown, status.link_health.unknown),
    tile("Free spares", status.spares.length, !status.spares.length && status.counts.spares),
    tile("Unprotected", status.unprotected.length, status.unprotected.length),
    tile("Failed", status.failed.length, status.failed.length),
    tile("Drift", status.drift.length, status.drift.length),
    tile("Detection", status.paused ? "paused" : status.mode, status.paused),
  );
  const alerts = [
    ...status.unsettled.filter((entry) => entry.reason).map((entry) => `${entry.id}: ${entry.reason}`),
    ...status.alerts.map((alert) => alert.message),
    ...status.pending.filter((entry) => entry.error).map((entry) => `${entry.operation}: ${entry.step} is pending. ${entry.error}`),
    ...(status.publish_error ? [`Publishing fails: ${status.publish_error}`] : []),
  ];
  const proposals = status.proposals.filter(() => may("reporter"));
  show(
    byId("alerts"),
    alerts.slice(0, 20).map((text) => element("li", {}, text)),
    alerts.length > 20 && element("li", {}, `${alerts.length - 20} more are in “ofm status”.`),
    proposals.map(({ target, checksum }) => element("li", {}, button(`Review the failover of ${target}…`, () => propose("failover", { target }, checksum)))),
  );
  if (byId("ocs").options.length !== status.ocs.length + 1) {
    byId("ocs").replaceChildren(new Option("Choose an OCS", ""), ...status.ocs.map((name) => new Option(name)));
  }
}

export function showTimeline(operations) {
  show(byId("timeline"), operations.length ? operations.toReversed().map(entry) : element("li", { className: "soft" }, "None yet."));
}

function entry({ id, kind, state, params, created, actor, reason, bindings, timings_ms: times }) {
  const subject = ["target", "role", "tenant", "host", "shape", "operation"].map((key) => params[key]).find(Boolean) ?? "";
  const bar = (step) => {
    const piece = element("span", { title: step });
    piece.style.flexGrow = times[step] / times.total;
    return piece;
  };
  const title = element("strong", { className: state === "done" ? "" : "error" }, `${SIGNS[state]} ${kind} ${subject}: ${state.replace("_", " ")}`);
  return element(
    "li",
    {},
    element("div", { className: "heading" }, title, element("small", { className: "soft" }, `${new Date(created).toLocaleString()} · ${actor} · ${id}`)),
    reason && line(reason),
    Object.entries(bindings).map(([role, device]) => line(`${role} is played by ${device}.`)),
    times.total > 0 && element("div", { className: "steps" }, STEPS.map(bar)),
    times.total > 0 && line([...STEPS, "total"].map((step) => `${step} ${times[step].toFixed(1)} ms`).join(" · ") + (session.demo ? " (emulated switches)" : ""), "soft"),
  );
}

export async function refreshPairs() {
  const name = byId("ocs").value;
  const pairs = name ? await call(`cross-connects?ocs=${encodeURIComponent(name)}`) : [];
  const rows = pairs.map((pair) => [`${pair.ingress} → ${pair.egress}`, pair.from ?? "unlisted", pair.to ?? "unlisted", pair.problem && `△ ${pair.problem}`]);
  if (name === byId("ocs").value) show(byId("pairs"), name && table(["Ports", "From", "To", ""], rows));
}

byId("ocs").onchange = refreshPairs;
