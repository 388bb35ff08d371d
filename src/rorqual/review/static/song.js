// Humpback song: play phrases, name and merge their types, and move their boundaries.

import { Rows } from "./rows.js";
import { decide, guarded, setup } from "./server.js";
import { across, make, play, playIfAsked, pointedAt, span, spectrogram } from "./spectrogram.js";

const LONGEST_S = 120;
const sung = ({ begin, end }) => span([begin, Math.min(end, begin + LONGEST_S)]);

export class Song extends Rows {
  hint = "Drag the edge of a phrase to move it. Click a type to go to its next phrase, or its picture to hear it.";
  aside = make("aside");
  types = [];
  colors = new Map([["unclear", "#8a8f98"]]);

  constructor() {
    super(setup.row_s);
    const onPhrase = (action) => () => this.mark && action(this.mark);
    this.keys = [
      [[" "], "Space", "Play", onPhrase((phrase) => play(sung(phrase)))],
      [["r", "m"], "R", "Rename or merge type", onPhrase((phrase) => this.name("rename", phrase))],
      [["t"], "T", "Retype phrase", onPhrase((phrase) => this.name("retype", phrase))],
      [["["], "[", "Start earlier", onPhrase((phrase) => this.startEarlier(phrase))],
      [["]"], "]", "Start later", onPhrase((phrase) => this.startLater(phrase))],
      [["j"], "J", "Join", onPhrase((phrase) => this.change("join", phrase))],
      [["s"], "S", "Split", onPhrase((phrase) => this.split(phrase))],
      [["x", "Delete"], "X", "Not song", onPhrase((phrase) => this.change("remove", phrase))],
      ...this.movingKeys.map(([keys, , , action]) => [keys, null, null, action]),
      [[], "← → ↑ ↓", "Move", () => this.step(1)],
    ];
  }

  async open() {
    await (this.rows.length ? this.update() : this.goTo(0));
    if (!this.rows.length) this.element.replaceChildren(make("p.empty", {}, "No song was found in this study."));
  }

  origin() {
    return this.shown[0].window[0];
  }

  color(name) {
    if (!this.colors.has(name)) this.colors.set(name, setup.colors[(this.colors.size - 1) % setup.colors.length]);
    return this.colors.get(name);
  }

  listTypes(types) {
    this.types = types;
    this.aside.replaceChildren(...types.slice(0, 200).map(({ name, count, window, places }) => {
      const next = guarded(() => this.goTo(places.find((at) => at > this.mark?.at) ?? places[0]));
      const label = make(".caption", { onclick: next }, make("span", {}, name), make("span", {}, `${count}`));
      const example = Object.assign(spectrogram(span(window)), { onclick: () => play(span(window)) });
      return make(".type", { title: name, style: { "--color": this.color(name) } }, label, example);
    }));
    this.draw();
  }

  draw() {
    super.draw();
    const name = this.mark?.name;
    for (const type of this.aside.children) type.classList.toggle("chosen", type.title === name);
  }

  choose(phrase) {
    super.choose(phrase);
    playIfAsked(sung(phrase));
  }

  /** A click chooses the phrase under it, plays from there, and is where a split would go. */
  clicked(at, row) {
    const phrase = this.marks.find(({ begin, end }) => begin <= at && at < end);
    if (phrase) super.choose(phrase);
    this.pointed = at;
    play(sung({ begin: at, end: phrase?.end ?? row.window[1] }));
  }

  drawMark(phrase, row, chosen) {
    const [begin, end] = [Math.max(phrase.begin, row.window[0]), Math.min(phrase.end, row.window[1])];
    const [left, right] = [begin, end].map((position) => across(row.window, position));
    const style = { left, width: `calc(${right} - ${left})`, "--color": this.color(phrase.name) };
    const onclick = (event) => {
      event.stopPropagation();
      this.choose(phrase);
    };
    const handles = [begin === phrase.begin && "begin", end === phrase.end && "end"].filter(Boolean);
    const parts = [make("b", { onclick }, phrase.name), ...handles.map((edge) => this.handle(phrase, edge))];
    return make(chosen ? ".phrase.chosen" : ".phrase", { style }, ...parts);
  }

  handle(phrase, edge) {
    const handle = make(`.handle.${edge}`, { onclick: (event) => event.stopPropagation() });
    handle.onpointerdown = ({ pointerId, clientX: from }) => {
      handle.setPointerCapture(pointerId);
      handle.onpointermove = ({ clientX }) => (handle.style.translate = `${clientX - from}px`);
      handle.onpointerup = guarded(async (event) => {
        const row = this.shown.findLast(({ element }) => element.getBoundingClientRect().top <= event.clientY);
        const to = pointedAt((row ?? this.shown[0]).picture, event);
        this.choose(phrase);
        if (Math.abs(event.clientX - from) > 2) await this.change(edge, phrase, { to });
      });
    };
    return handle;
  }

  async change(action, { at }, more = {}) {
    const drawn = await decide({ action, at, ...more });
    if (["begin", "end", "join"].includes(action)) this.at = (drawn.at + drawn.to) / 2;
    await this.update();
  }

  startEarlier(phrase) {
    const unit = this.marks[this.marks.indexOf(phrase) - 1]?.units.at(-1);
    const near = unit && phrase.begin - unit[1] < 15;
    return this.change("begin", phrase, { to: near ? unit[0] : phrase.begin - 1 });
  }

  startLater(phrase) {
    if (phrase.units.length < 2) throw new Error("This phrase has no unit to spare.");
    return this.change("begin", phrase, { to: phrase.units[1][0] });
  }

  split(phrase) {
    const inside = phrase.begin < this.pointed && this.pointed < phrase.end;
    return this.change("split", phrase, { to: inside ? this.pointed : phrase.at });
  }

  async name(action, phrase) {
    const [dialog, question, input, names, consequence] =
      ["naming", "question", "name", "names", "consequence"].map((id) => document.getElementById(id));
    question.textContent = action === "rename" ? `A new name for every phrase of type ${phrase.name}` : "The type of this phrase";
    names.replaceChildren(...this.types.map(({ name }) => new Option(name)));
    input.oninput = () => {
      const other = this.types.find(({ name }) => name === input.value.trim() && name !== phrase.name);
      const merging = other ? `This merges ${phrase.name} into ${other.name}.` : "Another type's name merges the two.";
      consequence.textContent = action === "rename" ? merging : "";
    };
    Object.assign(input, { value: "" }).oninput();
    dialog.returnValue = "";
    dialog.showModal();
    await new Promise((resolve) => (dialog.onclose = resolve));
    if (!dialog.returnValue) return;
    const value = input.value.trim();
    if (action === "rename" && !this.colors.has(value)) this.colors.set(value, this.color(phrase.name));
    await this.change(action, phrase, { value });
  }
}
