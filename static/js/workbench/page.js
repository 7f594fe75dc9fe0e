// What every workbench page shares: its data, elements, requests and the browser's storage.
export const data = JSON.parse(document.getElementById("page-data").textContent);
export const byId = (id) => document.getElementById(id);

/** Children that are strings become text, never markup. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (value || value === 0) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const button = (name, onclick) => element("button", { type: "button", class: "small", onclick }, name);

/** `kind` is "refused", "conflict", "signed-out" or "unreachable". The last two may pass by themselves. */
export class Failure extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
    this.mayPass = kind === "signed-out" || kind === "unreachable";
  }
}

const PATIENCE_MS = 20_000;

/** GET, or POST `body`. `path` is relative to the study. Gives parsed JSON, or the text of a fragment. */
export async function request(path, body, options = {}) {
  // Read each time: signing in again changes the token.
  const token = document.cookie.split("; ").find((cookie) => cookie.startsWith(`${data.csrfCookie}=`));
  const headers = { Accept: "application/json", "Content-Type": "application/json", "X-CSRFToken": token?.split("=")[1] };
  const sending = body && { method: "POST", body: JSON.stringify(body) };
  let response, content, isJson;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    response = await fetch(new URL(path, location.origin + data.study), { headers, signal, redirect: "manual", ...sending, ...options });
    isJson = response.headers.get("Content-Type")?.startsWith("application/json");
    content = await (isJson ? response.json() : response.text());
  } catch {
    throw new Failure("unreachable", "The server does not answer.");
  }
  if (response.ok && (isJson || !body)) return content;
  if (content.error && response.status === 503) throw new Failure("unreachable", content.error.message);
  if (content.error) throw Object.assign(new Failure(response.status === 409 ? "conflict" : "refused", content.error.message), { isKept: content.error.is_kept });
  if (response.type === "opaqueredirect" || response.status === 403) throw new Failure("signed-out", "You are signed out.");
  if (response.status === 404) throw new Failure("refused", "This is no longer there, or no longer open to you.");
  throw new Failure("unreachable", `The server answered with an error (${response.status}).`);
}

/** Storage can be full or forbidden, so `set` says whether it worked. */
export const stored = {
  keys(start) {
    const prefix = `${data.storagePrefix}:`;
    try {
      return Object.keys(localStorage).flatMap((key) => (key.startsWith(prefix + start) ? [key.slice(prefix.length)] : []));
    } catch {
      return [];
    }
  },
  get(key) {
    try {
      return JSON.parse(localStorage.getItem(`${data.storagePrefix}:${key}`));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      if (value === null) localStorage.removeItem(`${data.storagePrefix}:${key}`);
      else localStorage.setItem(`${data.storagePrefix}:${key}`, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  },
};

/** Show what went wrong across the page, with ways out. With no arguments, take it away. */
export function warn(...content) {
  byId("alert").replaceChildren(...content.filter(Boolean).map((part) => (typeof part === "string" ? element("span", {}, part) : part)));
  byId("alert").hidden = !content.length;
}

export const signInLink = (failure) =>
  failure.kind === "signed-out" && element("a", { href: data.signIn, target: "_blank" }, "Sign in again in a new tab");

export function say(text) {
  if (byId("status")) byId("status").textContent = text;
}
