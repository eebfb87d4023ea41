// Plan, review, apply. What is applied carries the plan's checksum, so it is what was reviewed or nothing.
import { call, may } from "./api.js";
import { button, byId, element, line, show, some } from "./dom.js";

const MAX_LINKS_SHOWN = 200;
const part = { name: "target", label: "Device, or device:port" };
const role = { name: "role", label: "Role" };
const drain = { name: "drain", label: "Drain the affected hosts first", type: "checkbox" };
const floor = { name: "min_capacity", label: "Lowest capacity, 0 to 1", type: "number", optional: true };
const tenant = { name: "tenant", label: "Tenant" };
const ACTIONS = {
  failover: ["Report a fault", part],
  repair: ["Mark as repaired", part],
  replace: ["Replace for maintenance", role, { name: "spare", label: "Spare", optional: true }, drain],
  restore: ["Restore a role", role, drain],
  roll: ["Roll a tier: next step", { name: "tier", label: "Tier", choices: ["leaf", "spine", "core"] }, { name: "after", label: "After role", optional: true }, drain],
  isolate: ["Isolate a tenant", tenant, { name: "hosts", label: "Hosts, such as gpu[01-16]" }, drain],
  quarantine: ["Quarantine a host", { name: "host", label: "Host" }],
  release: ["Release", { name: "target", label: "Tenant or host" }],
  reshape: ["Reshape", { name: "shape", label: "Shape", choices: ["fat-tree", "ring", "torus-2d", "torus-3d", "full-mesh"] }, { ...tenant, optional: true }, floor],
  apply: ["Apply a links table", { name: "links", label: "LINKS.csv", type: "file" }, floor, drain],
  steer: ["Steer to a demand", { name: "demand", label: "DEMAND.csv", type: "file" }, { ...tenant, optional: true }, floor],
  undo: ["Undo", { name: "operation", label: "Operation id" }, floor],
  sync: ["Mend the drift"],
};
let approving;
let formVersion = 0;

export function offerActions() {
  const kinds = Object.keys(ACTIONS).filter((kind) => may(kind === "failover" ? "reporter" : "operator"));
  byId("action").hidden = !kinds.length;
  byId("denied").hidden = may("operator");
  byId("kind").replaceChildren(...kinds.map((kind) => new Option(ACTIONS[kind][0], kind)));
  if (kinds.length) showFields();
}

// With a proposal's checksum, the plan is refused once the part has recovered.
export function propose(kind, values, checksum) {
  byId("kind").value = kind;
  showFields(values);
  approving = checksum;
  byId("action").requestSubmit();
}

function showFields(values = {}) {
  forgetPlan();
  const fields = ACTIONS[byId("kind").value].slice(1).map(({ name, label, type = "text", choices, optional }) => {
    const input = choices
      ? element("select", { name }, choices.map((choice) => new Option(choice)))
      : element("input", { name, type, step: "any", required: !optional && type !== "checkbox" });
    if (name in values) input.value = values[name];
    if (type === "checkbox") return element("label", { className: "check" }, input, label);
    return element("label", {}, label + (optional ? " (optional)" : ""), input);
  });
  byId("fields").replaceChildren(...fields);
}

function forgetPlan() {
  formVersion += 1;
  approving = undefined;
  byId("review").replaceChildren();
}

async function formBody() {
  const body = { kind: byId("kind").value };
  for (const input of byId("fields").querySelectorAll("input, select")) {
    if (input.type === "file") body[input.name] = await call(`tables/${input.name}`, await upload(input.files[0]));
    else if (input.type === "checkbox") body[input.name] = input.checked;
    else if (input.value) body[input.name] = input.value.trim();
  }
  return body;
}

const upload = (file) =>
  new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve({ name: file.name, base64: reader.result.split(",").pop() }),
      onerror: () => reject(reader.error),
    });
    reader.readAsDataURL(file);
  });

const send = ({ kind, target, ...rest }) =>
  kind === "failover" ? call("faults", { device: target, ...rest }) : call("operations", { kind, target, ...rest });

async function reviewing(waiting, work) {
  const version = (formVersion += 1);
  show(byId("review"), line(waiting, "soft"));
  const content = await work().catch((error) => [line(error.message, "error")]);
  if (version !== formVersion) return;
  byId("review").replaceChildren(element("div", {}, ...content));
  byId("review").focus();
}

function describe(plan) {
  const ends = (link) => `${link.a_device}:${link.a_port} ↔ ${link.b_device}:${link.b_port}`;
  const rows = (links, sign, className) => links.slice(0, MAX_LINKS_SHOWN).map((link) => element("li", { className }, `${sign} ${ends(link)}`));
  const { removed, added } = plan.links;
  return [
    line(`${removed.length} links go and ${added.length} come, in ${plan.stages.length} ${plan.stages.length === 1 ? "stage" : "stages"}.`),
    Object.entries(plan.bindings).map(([name, device]) => line(`${name} would be played by ${device}.`)),
    plan.lowest_capacity !== null && line(`Lowest leaf uplink capacity on the way: ${Math.floor(100 * plan.lowest_capacity + 1e-9)}%.`),
    Object.entries(plan.affected).map(([what, names]) => names.length > 0 && line(`Affected ${what}: ${some(names)}.`)),
    plan.notes.map((note) => line(note, "soft")),
    element("ul", { className: "scroll", tabIndex: 0 }, rows(removed, "−", "gone"), rows(added, "+", "new")),
  ];
}

function apply(body, checksum) {
  reviewing("Applying…", async () => {
    const done = await send({ ...body, checksum });
    return [done.state === "done" ? line(`✓ Done (${done.id}).`, "new") : line(done.reason, "error"), done.notes.map((note) => line(note))];
  });
}

byId("kind").onchange = () => showFields();
byId("fields").oninput = forgetPlan;
byId("action").onsubmit = (event) => {
  event.preventDefault();
  reviewing("Planning…", async () => {
    const body = await formBody();
    const plan = await send({ ...body, dry_run: true, checksum: approving });
    if (plan.state !== "planned") {
      return [line(plan.reason, "error"), body.kind === "failover" && !approving && button("Report it anyway", () => apply(body, null))];
    }
    const choices = [button("Apply", () => apply(body, plan.checksum), "primary"), button("Discard", forgetPlan)];
    return [...describe(plan), element("div", { className: "buttons" }, choices)];
  });
};
