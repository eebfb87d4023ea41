import { offerActions } from "./actions.js";
import { call, follow, may, request, session, setToken } from "./api.js";
import { refreshDetails, select, strike } from "./details.js";
import { byId } from "./dom.js";
import { refreshPairs, showStatus, showTimeline } from "./overview.js";

const GLOW_MS = 5000;
const firstSeen = new Map();
let [busy, again, drawn, paused, lastHeard, signedIn, loaded] = [false, false, "", false, null, false, false];

// Refreshes never overlap. News that arrives during one brings exactly one more.
async function refresh() {
  again = true;
  if (busy || !signedIn) return;
  busy = true;
  try {
    while (again) {
      again = false;
      const [status, operations] = await Promise.all([call("fabric"), call("operations?limit=20&brief=true")]);
      paused = Boolean(status.paused);
      byId("pause").textContent = paused ? "Resume detection" : "Pause detection";
      showStatus(status);
      showTimeline(operations);
      await Promise.all([refreshPicture(status.view, glowing(operations)), refreshDetails(), refreshPairs()]);
      setConnection(null);
    }
  } catch (error) {
    setConnection(error);
  }
  busy = false;
}

// A swap is over in a blink, so its new light stays marked for a few seconds.
function glowing(operations) {
  for (const { id } of operations) if (!firstSeen.has(id)) firstSeen.set(id, loaded ? Date.now() : 0);
  loaded = true;
  const last = operations.at(-1);
  return last && (last.state === "running" || Date.now() - firstSeen.get(last.id) < GLOW_MS) ? last.id : "";
}

async function refreshPicture(view, operation) {
  const holder = byId("picture");
  const path = `picture?width=${Math.min(4000, Math.max(300, holder.clientWidth))}&operation=${operation}`;
  if (drawn === path + view) return;
  const svg = new DOMParser().parseFromString(await (await request(path)).text(), "image/svg+xml").documentElement;
  const focused = [...holder.querySelectorAll(".box")].indexOf(document.activeElement);
  holder.replaceChildren(svg);
  holder.querySelectorAll(".box")[focused]?.focus({ preventScroll: true });
  drawn = path + view;
}

function setConnection(error) {
  if (error?.status === 401) return askForToken(signedIn ? "The token is no longer valid." : "");
  if (!error) lastHeard = new Date();
  else drawn = "";
  document.body.classList.toggle("lost", Boolean(error));
  byId("lost").hidden = !error;
  const since = lastHeard ? ` This is the fabric as of ${lastHeard.toLocaleTimeString()}.` : "";
  if (error) byId("lost").textContent = `Connection lost${error.status ? `: ${error.message}` : "."}${since} Trying again…`;
  byId("connection").textContent = error ? "✕ Disconnected" : "● Live";
}

function askForToken(message) {
  if (byId("login").open && !message) return;
  signedIn = false;
  document.querySelector("main").hidden = true;
  byId("login-error").textContent = message;
  if (!byId("login").open) byId("login").showModal();
}

async function signIn(refusal = "") {
  try {
    Object.assign(session, await call("whoami"));
  } catch (error) {
    return [401, 403].includes(error.status) ? askForToken(refusal) : setConnection(error);
  }
  signedIn = true;
  byId("login").close();
  byId("account").textContent = session.name === "anonymous" ? "Sign in" : `Sign out ${session.name} (${session.role})`;
  byId("pause").hidden = !may("operator");
  byId("demo").hidden = !(session.demo && may("operator"));
  document.querySelector("main").hidden = false;
  offerActions();
  refresh();
}

function choose(box) {
  const devices = JSON.parse(box.dataset.devices);
  if (byId("lethal").checked && devices.length === 1) strike("kill", devices[0]);
  select(devices);
}

byId("picture").onclick = ({ target }) => target.closest(".box") && choose(target.closest(".box"));
byId("picture").onkeydown = (event) => {
  const boxes = [...byId("picture").querySelectorAll(".box")];
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  if (step) boxes[boxes.indexOf(event.target) + step]?.focus();
  else if (["Enter", " "].includes(event.key)) choose(event.target);
  else return;
  event.preventDefault();
};
byId("pause").onclick = () => call(paused ? "resume" : "pause", {}).catch(setConnection);
byId("account").onclick = () => {
  if (session.name === "anonymous") return byId("login").showModal();
  setToken(null);
  location.reload();
};
byId("login").querySelector("form").onsubmit = (event) => {
  event.preventDefault();
  setToken(byId("token").value);
  byId("token").value = "";
  signIn("That token is not valid.");
};
new ResizeObserver(refresh).observe(byId("picture"));

const given = new URLSearchParams(location.hash.slice(1)).get("token");
if (given) {
  setToken(given);
  history.replaceState(null, "", location.pathname);
}
await signIn();
follow({ onNews: () => (signedIn ? refresh() : byId("login").open || signIn()), onLost: setConnection });
