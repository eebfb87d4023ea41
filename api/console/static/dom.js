// Everything is built from elements and text nodes, so a name can never become markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export const button = (text, onclick, className = "") => element("button", { type: "button", onclick, className }, text);
export const line = (text, className = "") => element("p", { className }, text);

export function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell ?? "")));
  return element("table", {}, element("thead", {}, row("th", headings)), element("tbody", {}, rows.map((cells) => row("td", cells))));
}

// Leaves the page alone when nothing differs, so that focus, selection and scrolling survive a refresh.
export function show(target, ...children) {
  const fresh = element("div", {}, ...children);
  if (fresh.innerHTML !== target.innerHTML) target.replaceChildren(...fresh.childNodes);
}

export const some = (names, most = 8) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
