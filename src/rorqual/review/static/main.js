// The frame round every view: tabs, keys, progress, undo, the report and Raven.

import { Bout } from "./bout.js";
import { examples, Grid } from "./grid.js";
import { ask, get, guarded, post, setup, tell } from "./server.js";
import { Song } from "./song.js";
import { make } from "./spectrogram.js";

const byId = (id) => document.getElementById(id);

const openBout = (item) => show(new Bout(item, () => show(grid)));
const grids = setup.samples.map((sample) => new Grid(sample, setup.level === "pulses" && openBout));
const song = setup.level === "phrases" && new Song();
let [grid] = grids;
let view, keys, aside = song?.aside;

async function show(next) {
  view = next;
  if (view instanceof Grid) grid = view;
  keys = [...view.keys, [["z", "Backspace"], "Z", "Undo", undo]];
  byId("main").replaceChildren(...[aside, view.element].filter(Boolean));
  byId("hint").textContent = view.hint;
  byId("tabs").replaceChildren(...grids.map((each) =>
    make(each === grid ? "button.chosen" : "button", { onclick: guarded(() => show(each)) }, each.sample)));
  byId("keys").replaceChildren(...keys.filter(([, key]) => key).map(([, key, label, action]) =>
    make("button", { onclick: guarded(action) }, make("kbd", {}, key), label)));
  await view.open();
}

async function undo() {
  const undone = await post("undo");
  tell(undone.message);
  const from = grids.find((each) => each.sample === undone.sample);
  from?.undone(undone);
  if (from) return show(from);
  if (undone.sample === "raven") grids.forEach((each) => each.forget());
  await (view instanceof Grid || undone.at === null ? view.open() : view.goTo((undone.at + undone.to) / 2));
}

let pause;

async function showStatus() {
  const status = await get("status");
  byId("progress").textContent = status.progress;
  Object.assign(byId("refresh"), {
    disabled: status.current || refreshing,
    textContent: refreshing ? "Updating…" : status.current ? "Up to date" : "Update report",
  });
  if (status.types) song.listTypes(status.types);
  if (status.examples && !aside) byId("main").prepend((aside = examples(status.examples)));
}

addEventListener("saved", () => {
  clearTimeout(pause);
  pause = setTimeout(() => showStatus().catch(() => {}), song ? 0 : 250); // a lost server was reported by the save
});

addEventListener("keydown", guarded((event) => {
  const typing = event.target.closest("dialog, select") || (event.target.closest("button, a, input") && [" ", "Enter"].includes(event.key));
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // AltGr, which some keyboards need for brackets, comes as Ctrl with Alt.
  if (typing || ((event.metaKey || (event.ctrlKey && !event.altKey)) && key !== "z")) return;
  const binding = keys.find(([names]) => names.includes(key));
  if (!binding) return;
  event.preventDefault();
  // A key that is held down must not judge cards that nobody has seen.
  if (event.repeat && !key.startsWith("Arrow")) return;
  tell("");
  return binding[3]();
}));

// After a click the keys go back to the view, or Space would press that button again.
addEventListener("click", (event) => event.detail && !event.target.closest("dialog") && event.target.closest("button, a, input")?.blur());
byId("speed").onchange = (event) => event.target.blur();

let refreshing = false;

byId("refresh").onclick = guarded(async () => {
  refreshing = true;
  await showStatus();
  try {
    tell((await (await ask("refresh", {}, { method: "POST" })).json()).message);
  } finally {
    refreshing = false;
    await showStatus();
  }
});
byId("export").onclick = guarded(async () => tell((await post("export")).message, { seconds: 20 }));
byId("import").onclick = () => Object.assign(byId("importing"), { returnValue: "" }).showModal();
byId("importing").onclose = guarded(async ({ target }) => {
  if (!target.returnValue) return;
  tell((await post("import", new FormData(target.querySelector("form")))).message, { seconds: 20 });
  grids.forEach((each) => each.forget());
  await view.open();
});

guarded(() => Promise.all([show(song || grid), showStatus()]))();
