// A fin whale bout: judge its other pulses, add those that were missed, and mark rows as complete.

import { Rows } from "./rows.js";
import { decide, guarded, setup, tell } from "./server.js";
import { across, make, play, playIfAsked, span } from "./spectrogram.js";

const HEARD_S = 20;

export class Bout extends Rows {
  hint = "Filled dots were detected, and hollow ones fell short. Click a missed pulse to add it.";

  constructor(item, close) {
    super(setup.row_s);
    this.item = item;
    this.keys = [
      [["y"], "Y", "Yes", () => this.judge("yes")],
      [["n"], "N", "No", () => this.judge("no")],
      [["u"], "U", "Unsure", () => this.judge("unsure")],
      [["Enter"], "Enter", "The rest is right", () => this.complete()],
      [[" "], "Space", "Play", () => this.mark && play(this.around(this.mark))],
      ...this.movingKeys,
      [["b", "Escape"], "B", "Close the bout", close],
    ];
  }

  open() {
    return this.rows.length ? this.update() : this.goTo(this.item.at, 1);
  }

  /** More rows are asked for round the outermost detection, since an empty row would lengthen the bout. */
  origin(direction) {
    return this.rows.filter((row) => row.count).at(direction < 0 ? 0 : -1).window[0];
  }

  around({ at }) {
    const { window } = this.shown.findLast((row) => row.window[0] <= at);
    const joined = this.shown.filter((row) => Math.abs(row.window[0] - window[0]) <= this.rowSeconds + 1);
    return span([Math.max(at - HEARD_S, joined[0].window[0]), Math.min(at + HEARD_S, joined.at(-1).window[1])]);
  }

  choose(mark) {
    super.choose(mark);
    playIfAsked(this.around(mark));
  }

  drawMark(mark, row, chosen) {
    const style = { left: across(row.window, mark.at) };
    const classes = [mark.verdict && "judged", mark.verdict, !mark.accepted && "candidate", chosen && "chosen"];
    const onclick = guarded((event) => {
      event.stopPropagation();
      this.choose(mark);
    });
    const title = mark.score === null ? "Added" : `Score ${mark.score}`;
    const dot = make(["", "pulse", ...classes.filter(Boolean)].join("."), { style, title, onclick });
    return chosen ? [dot, make(".guide", { style })] : [dot];
  }

  /** The cursor stays on the last mark of a screen, which may yet be marked as complete. */
  async judge(value) {
    const { mark } = this;
    if (!mark) return;
    const before = mark.verdict;
    mark.verdict = value;
    this.choose(this.marks[this.marks.indexOf(mark) + 1] ?? mark);
    await decide({ action: "judge", at: mark.at, value, sample: "bout" }).catch((error) => {
      mark.verdict = before;
      this.choose(mark);
      throw error;
    });
  }

  async clicked(at) {
    await this.goTo((await decide({ action: "add", at })).at);
  }

  async complete() {
    if (this.shown.some((row) => !row.marks || !row.picture.querySelector("img"))) return;
    await decide({ action: "complete", spans: this.shown.map((row) => row.window) });
    if (await this.page(1)) return;
    tell("That was the end of the bout.");
    await this.update();
  }
}
