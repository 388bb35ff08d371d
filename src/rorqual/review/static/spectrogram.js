// Spectrograms, fetched ahead of need, and their sound.

import { address, ask, tell } from "./server.js";

const KEPT = 300;
const AT_ONCE = 3; // a browser has six connections, and a decision must never wait for one

/** An element with classes, properties and children. Text is only ever set as text. */
export function make(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const { style = {}, ...rest } = properties;
  const element = Object.assign(document.createElement(tag || "div"), rest);
  element.classList.add(...classes.filter(Boolean));
  for (const [property, value] of Object.entries(style)) element.style.setProperty(property, value);
  element.append(...children.filter(Boolean));
  return element;
}

const pictures = new Map();
const waiting = [];
let running = 0;

function fetchNext() {
  while (running < AT_ONCE && waiting.length) {
    running++;
    waiting.sort((a, b) => b.wanted - a.wanted).shift().start().finally(() => fetchNext(running--));
  }
}

/** Pictures for the screen come before those fetched ahead, and the latest screen's before an earlier one's. */
export function picture(source, ahead = false) {
  const key = JSON.stringify(source);
  const entry = pictures.get(key) ?? { wanted: 0 };
  if (!ahead) entry.wanted = Math.ceil(performance.now() / 100);
  pictures.delete(key);
  pictures.set(key, entry);
  entry.loaded ??= new Promise((resolve) => {
    entry.start = async () => {
      try {
        const response = await ask("picture", source);
        const image = make("img", { src: URL.createObjectURL(await response.blob()), alt: "Spectrogram" });
        await image.decode();
        resolve({ image, ticks: JSON.parse(response.headers.get("Ticks")) });
      } catch (error) {
        pictures.delete(key);
        resolve({ error });
      }
    };
    waiting.push(entry);
    queueMicrotask(fetchNext);
  });
  if (pictures.size > KEPT) {
    const [oldest, { loaded }] = pictures.entries().next().value;
    pictures.delete(oldest);
    loaded.then(({ image }) => image && URL.revokeObjectURL(image.src));
  }
  return entry.loaded;
}

export const span = ([begin, end]) => ({ begin, end });

/** Where a position lies across a window, for CSS. */
export const across = ([begin, end], position) => `${(100 * (position - begin)) / (end - begin)}%`;

export function spectrogram(source, ...children) {
  const element = make(".spectrogram", { source }, ...children);
  picture(source).then(({ image, ticks, error }) => {
    if (error) return element.prepend(make("p.fault", {}, error.message));
    const labels = ticks.map(([hz, height], index) =>
      make("span.tick", { style: { bottom: `${100 * height}%` } }, index === ticks.length - 1 ? `${hz} Hz` : `${hz}`));
    element.prepend(image.cloneNode(), ...labels);
  });
  return element;
}

/** The position under the pointer. */
export function pointedAt(element, event) {
  const { left, width } = element.getBoundingClientRect();
  return element.source.begin + ((event.clientX - left) / width) * (element.source.end - element.source.begin);
}

export function caption({ file, offset, time }, ...more) {
  const place = `${file} at ${offset.toFixed(1)} s${time && `, ${time} UTC`}`;
  const parts = [file, time || `${offset.toFixed(0)} s`, ...more].map((text) => make("span", {}, text));
  return make(".caption", { title: place }, ...parts);
}

const sound = new Audio();
const playhead = make(".playhead");
let playing;

sound.preservesPitch = false;
sound.onerror = () => tell("That sound could not be played.", { error: true });

/** Play a span, or stop it if it is playing. */
export function play(source) {
  if (!sound.paused && JSON.stringify(source) === JSON.stringify(playing)) return sound.pause();
  playing = source;
  sound.src = address("sound", source);
  sound.playbackRate = Number(document.getElementById("speed").value);
  sound.play().then(follow, () => {}); // refused only when another clip has taken its place, or after onerror
}

export function playIfAsked(source) {
  sound.pause();
  if (document.getElementById("autoplay").checked) play(source);
}

function follow() {
  const at = playing.begin + (sound.currentTime / sound.duration) * (playing.end - playing.begin);
  const under = [...document.querySelectorAll(".chosen > .spectrogram, .row .spectrogram, .type .spectrogram")]
    .findLast(({ source }) => source.begin <= at && at < source.end);
  playhead.remove();
  if (sound.paused) return;
  under?.append(playhead);
  if (under) playhead.style.left = across([under.source.begin, under.source.end], at);
  requestAnimationFrame(follow);
}
