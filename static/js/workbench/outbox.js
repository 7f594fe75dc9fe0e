// What this browser holds and the server does not, for any item: answers are sent, and so are drafts.
import { byId, data, element, request, stored } from "./page.js";

const RETRY_MS = 4000;
let retry;

const held = (openTask) =>
  stored.keys("draft:").filter((key) => key !== `draft:${openTask}` && stored.get(key)?.isSent !== true);
const link = (task) => element("a", { href: `${data.study}label/?task=${task}` }, "Open it");

/** Returns what to tell the rater, if anything, and a link. */
async function deliver(key, task) {
  const { submission, ...draft } = stored.get(key);
  // Another tab may write while a request is under way.
  const keep = (value) => stored.get(key)?.version === draft.version && stored.set(key, value);
  if (submission) {
    try {
      await request("label/submit/", submission);
      keep(null);
      return ["An answer that was waiting in this browser is now saved."];
    } catch (failure) {
      if (failure.mayPass) throw failure;
    }
  }
  try {
    await request("label/draft/", { ...draft, task, replaces: draft.version });
    keep({ ...draft, isSent: true });
    if (submission || draft.base_revision)
      return ["This browser held a change to an answer. It is not submitted.", link(task)];
  } catch (failure) {
    if (failure.mayPass) throw failure;
    if (failure.kind === "conflict" && !failure.isKept)
      return [`This browser holds a draft that is not saved. ${failure.message}`, link(task)];
    keep(failure.isKept ? null : { ...draft, isSent: true });
    return [`This browser held work that was not submitted. ${failure.message}`];
  }
}

/** `openTask()` gives the item on the page, which offers its own draft. */
export async function sendHeld(openTask = () => null) {
  clearTimeout(retry);
  const notes = [];
  for (const key of held(openTask())) {
    const task = Number(key.split(":")[1]);
    if (task === openTask() || !stored.get(key)) continue;
    try {
      notes.push(await deliver(key, task));
    } catch (failure) {
      notes.push([`Work on another item is not saved yet. ${failure.message} Trying again…`]);
      clearTimeout(retry);
      retry = setTimeout(() => sendHeld(openTask), RETRY_MS);
    }
  }
  const told = notes.filter(Boolean);
  byId("held").replaceChildren(...told.map(([text, way]) => element("div", {}, `${text} `, way)));
  byId("held").hidden = !told.length;
  if (byId("all-saved")) byId("all-saved").hidden = told.some(([, way]) => way) || held(openTask()).length > 0;
}
