// Cards from a sample, a screenful at a time: fin whale detections, or a search's matches.

import { decide, get, guarded, setup } from "./server.js";
import { across, caption, make, picture, play, playIfAsked, span, spectrogram } from "./spectrogram.js";

const COLUMNS = setup.level === "pulses" ? 4 : 3;
const SCREEN = 3 * COLUMNS;
const AHEAD = 3 * SCREEN;

const HINTS = {
  pulses: {
    accepted: "Is there a pulse between the arrows? These are drawn at random, and give the precision: skip none.",
    doubtful: "Is there a pulse between the arrows? These lie nearest the threshold, and teach a model most.",
    rejected: "Is there a pulse between the arrows? These fell short of the threshold, and show what is being missed.",
  },
  matches: {
    best: "Is this the phrase? The best scores come first.",
    doubtful: "Is this the phrase? These lie nearest the threshold.",
    earliest: "Is this the phrase? The first that is gives the date first heard.",
    latest: "Is this the phrase? The first that is gives the date last heard.",
  },
}[setup.level];

export class Grid {
  /** `openBout(item)` is given only where there are bouts. */
  constructor(sample, openBout) {
    Object.assign(this, { sample, hint: HINTS[sample], element: make(".grid") });
    this.forget();
    this.keys = [
      [["y"], "Y", "Yes", () => this.judge("yes")],
      [["n"], "N", "No", () => this.judge("no")],
      [["u"], "U", "Unsure", () => this.judge("unsure")],
      [[" "], "Space", "Play", () => this.item && play(span(this.item.window))],
      ...(openBout ? [[["b"], "B", "Open the bout", () => this.item && openBout(this.item)]] : []),
      [["ArrowLeft"], "←", "Back", () => this.move(this.cursor - 1)],
      [["ArrowRight"], "→", "Next", () => this.move(this.cursor + 1)],
      [["ArrowUp"], null, null, () => this.move(this.cursor - COLUMNS)],
      [["ArrowDown"], null, null, () => this.move(this.cursor + COLUMNS)],
    ];
  }

  forget() {
    Object.assign(this, { items: [], cursor: 0, shown: [], exhausted: false });
  }

  get item() {
    return this.items[this.cursor];
  }

  async open() {
    await this.fill();
    this.draw();
  }

  /** The server gives the first undecided items, so those already here come again and are passed over. */
  async fill() {
    if (this.exhausted || this.items.length - this.cursor > AHEAD) return;
    const items = this.items;
    const count = items.filter((item) => !item.stored).length + AHEAD;
    const drawn = await get("items", { sample: this.sample, count });
    const known = new Set(items.map((item) => item.at));
    items.push(...drawn.filter((item) => !known.has(item.at)).map((item) => ({ ...item, verdicts: [] })));
    this.exhausted = items === this.items && drawn.length < count;
  }

  draw() {
    const first = this.cursor - (this.cursor % SCREEN);
    const items = this.items.slice(first, first + SCREEN);
    if (!items.length) {
      this.element.replaceChildren(make("p.empty", { style: { "grid-area": "1 / 1 / -1 / -1" } }, "Nothing is left in this sample."));
    } else if (items[0] !== this.shown[0] || items.length !== this.shown.length) {
      this.element.replaceChildren(...items.map((item, index) => this.card(item, first + index)));
    }
    this.shown = items;
    items.forEach((item, index) => {
      const verdict = item.verdicts.at(-1);
      this.element.children[index].className = `card ${verdict ? `judged ${verdict}` : ""} ${item === this.item ? "chosen" : ""}`;
    });
    for (const item of this.items.slice(first + SCREEN, first + AHEAD)) picture(span(item.window), true);
  }

  card(item, index) {
    const [left, right] = [item.at, item.to].map((position) => across(item.window, position));
    const target = make(".target", { style: { left, width: `calc(${right} - ${left})` } });
    const onclick = guarded(() => (index === this.cursor ? play(span(item.window)) : this.move(index)));
    return make(".card", { onclick }, spectrogram(span(item.window), target), caption(item, item.score.toFixed(2)));
  }

  async move(cursor) {
    if (cursor < 0 || cursor > this.items.length - Number(this.exhausted && this.items.some((item) => !item.verdicts.length))) return;
    this.cursor = cursor;
    if (this.item) playIfAsked(span(this.item.window));
    if (this.item || this.exhausted) this.draw();
    this.filling ??= this.fill().finally(() => (this.filling = null));
    await this.filling;
    this.draw();
  }

  /** The cursor moves on at once, and comes back if the verdict could not be stored. */
  async judge(value) {
    const { item, cursor } = this;
    if (!item) return;
    item.verdicts.push(value);
    const stored = decide({ action: "judge", at: item.at, to: item.to, value, sample: this.sample });
    const skipped = this.items.findIndex((each) => !each.verdicts.length);
    const last = this.exhausted && cursor === this.items.length - 1;
    this.move(last && skipped >= 0 ? skipped : cursor + 1).catch(() => {}); // `stored` reports a lost server
    try {
      await stored;
      item.stored = true;
    } catch (error) {
      item.verdicts.pop();
      this.cursor = Math.min(this.cursor, cursor);
      this.draw();
      throw error;
    }
  }

  /** Follow an undo of a verdict from this sample. */
  undone({ at }) {
    const index = this.items.findIndex((item) => Math.abs(item.at - at) < 0.01);
    if (index < 0) return this.forget();
    this.cursor = index;
    this.item.verdicts.pop();
    this.item.stored = this.item.verdicts.length > 0;
  }
}

export function examples(lengths) {
  const cards = lengths.map((length, example) => make(
    ".type",
    { onclick: () => play({ example }) },
    make(".caption", {}, make("span", {}, `Example ${example + 1}`), make("span", {}, `${length.toFixed(1)} s ▶`)),
    spectrogram({ example }),
  ));
  return make("aside", {}, ...cards);
}
