// Continuous audio in rows, like lines of text, under an overview. Bouts and songs add their own marks.

import { get, guarded } from "./server.js";
import { caption, make, picture, pointedAt, span, spectrogram } from "./spectrogram.js";

const SCREEN = 3;

export class Rows {
  constructor(rowSeconds) {
    this.overview = make("canvas.overview", { title: "How much each row holds. Click to go there." });
    this.overview.onclick = guarded(({ offsetX }) =>
      this.show(Math.floor((offsetX / this.overview.clientWidth) * this.rows.length)));
    Object.assign(this, { rowSeconds, element: make(".rows"), rows: [], shown: [], marks: [], at: 0, turn: 0 });
    this.movingKeys = [
      [["ArrowLeft"], "←", "Back", () => this.step(-1)],
      [["ArrowRight"], "→", "Next", () => this.step(1)],
      [["ArrowUp", "PageUp"], "↑", "Earlier", () => this.page(-1)],
      [["ArrowDown", "PageDown"], "↓", "Later", () => this.page(1)],
    ];
  }

  /** The chosen mark is the one nearest to `at`. */
  get mark() {
    const distance = (mark) => Math.abs(mark.at - this.at);
    return this.marks.reduce((best, mark) => (distance(mark) < distance(best) ? mark : best), this.marks[0]);
  }

  async goTo(at, above = 0) {
    this.at = at;
    if (this.shown.some(({ window }) => window[0] <= at && at < window[1])) return this.update();
    this.rows = await get("rows", { at });
    const first = this.rows.findLastIndex((row) => row.window[0] <= at) - above;
    await this.show(Math.max(0, Math.min(first, this.rows.length - SCREEN)), at);
  }

  async show(first, at = this.rows[first]?.window[0]) {
    Object.assign(this, { first, at, marks: [], shown: this.rows.slice(first, first + SCREEN) });
    for (const row of this.shown) {
      row.picture = spectrogram(span(row.window));
      row.picture.style.width = `${(100 * (row.window[1] - row.window[0])) / this.rowSeconds}%`;
      row.picture.onclick = guarded((event) => this.clicked(pointedAt(row.picture, event), row));
      row.element = make(".row", {}, row.picture, caption(row));
    }
    this.element.replaceChildren(this.overview, ...this.shown.map((row) => row.element));
    this.drawOverview();
    const updated = this.update();
    for (const row of this.rows.slice(first + SCREEN, first + 3 * SCREEN)) picture(span(row.window), true);
    await updated;
  }

  /** Fetch the marks again. A slow answer never replaces a later one. */
  async update() {
    const [turn, shown] = [++this.turn, this.shown];
    const answers = await Promise.all(shown.map((row) => get("marks", span(row.window))));
    if (turn !== this.turn) return;
    shown.forEach((row, index) => Object.assign(row, answers[index]));
    this.marks = [...new Map(shown.flatMap((row) => row.marks).map((mark) => [mark.at, mark])).values()];
    this.draw();
  }

  draw() {
    const chosen = this.mark?.at;
    for (const row of this.shown) {
      row.element.classList.toggle("complete", Boolean(row.complete));
      row.drawn?.forEach((element) => element.remove());
      row.drawn = (row.marks ?? []).flatMap((mark) => this.drawMark(mark, row, mark.at === chosen));
      row.picture.append(...row.drawn);
    }
  }

  choose(mark) {
    this.at = mark.at;
    this.draw();
  }

  async step(direction) {
    const next = this.marks[this.marks.indexOf(this.mark) + direction];
    await (next ? this.choose(next) : this.page(direction));
  }

  /** The server gives only so many rows, so at either end of them it is asked for more. Says whether it moved. */
  async page(direction) {
    const here = this.shown[0]?.window[0];
    if (here === undefined) return false;
    if (!this.rows[this.first + direction * SCREEN]) {
      this.rows = await get("rows", { at: this.origin(direction) });
      this.first = Math.max(0, this.rows.findIndex((row) => row.window[0] >= here));
    }
    const first = Math.max(0, this.first + direction * SCREEN);
    if (first === this.first || !this.rows[first]) return false;
    await this.show(first, direction < 0 ? here : undefined);
    return true;
  }

  drawOverview() {
    const { overview, rows } = this;
    Object.assign(overview, { width: 2400, height: 60 });
    const [pen, width] = [overview.getContext("2d"), overview.width / rows.length];
    const most = Math.max(1, ...rows.map((row) => row.count));
    rows.forEach((row, index) => {
      const height = 4 + (56 * row.count) / most;
      pen.fillStyle = this.shown.includes(row) ? "#1c2126" : "#b9c0c7";
      pen.fillRect(index * width, 60 - height, Math.max(2, width - Math.min(4, width / 5)), height);
    });
  }
}
