// Talking to Rorqual, and telling the person when that fails.

export const setup = JSON.parse(document.body.dataset.setup);

export const address = (route, query = {}) => `/api/${setup.token}/${route}?${new URLSearchParams(query)}`;

export async function ask(route, query, options) {
  const response = await fetch(address(route, query), options).catch(() => {
    throw new Error("Rorqual is not answering. Start 'rorqual review' again: your earlier decisions are safe.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

export const get = async (route, query) => (await ask(route, query)).json();

let last = Promise.resolve();
let unsaved = 0;

/** Changes go one at a time, so that they are stored, and undone, in the order made. */
export function post(route, content = {}) {
  const body = content instanceof FormData
    ? { body: content }
    : { body: JSON.stringify(content), headers: { "Content-Type": "application/json" } };
  unsaved++;
  const done = last.then(async () => (await ask(route, {}, { method: "POST", ...body })).json());
  last = done.catch(() => {}).then(() => --unsaved || dispatchEvent(new Event("saved")));
  return done;
}

export const decide = (order) =>
  post("decide", order).catch((error) => {
    throw new Error(`Not saved: ${error.message}`);
  });

addEventListener("beforeunload", (event) => unsaved && event.preventDefault());

const notice = document.getElementById("notice");
let fading;

/** An error stays until the next key. */
export function tell(text, { error = false, seconds = 3 } = {}) {
  Object.assign(notice, { textContent: text, hidden: !text, className: error ? "error" : "" });
  clearTimeout(fading);
  if (!error) fading = setTimeout(() => (notice.hidden = true), 1000 * seconds);
}

/** An event handler that shows its errors. */
export const guarded = (action) => async (...values) => {
  try {
    await action(...values);
  } catch (error) {
    tell(error.message, { error: true });
  }
};
