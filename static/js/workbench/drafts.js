// An unfinished form is kept twice: in the browser at every change, and on the server soon after.
import { request, say, stored } from "./page.js";

const PAUSE_MS = 600;
const RETRY_MS = 3000;

export class Draft {
  constructor(task, { onFailure, onSaved }) {
    Object.assign(this, { task, onFailure, onSaved, key: `draft:${task.id}` });
    // An answer that was waiting to be sent is now in front of the rater, as a draft.
    const { submission: _, ...local } = stored.get(this.key) ?? {};
    const newest = local.version > (task.draft?.version ?? 0) ? local : task.draft;
    stored.set(this.key, local.version >= newest?.version ? local : null);
    this.version = newest?.version ?? 0;
    this.restored = newest && { values: JSON.parse(newest.form), revision: newest.base_revision };
    this.isBegun = Boolean(newest);
    if (newest === local && local.base_revision === task.revision) this.queue({ ...local, replaces: local.version });
  }

  save(values, revision) {
    const replaces = this.version;
    this.isBegun = true;
    this.version = Math.max(Date.now(), replaces + 1);
    const draft = { form: JSON.stringify(values), version: this.version, base_revision: revision };
    this.latest = draft;
    // Where another tab has written since, its draft stays.
    this.isOvertaken ||= (stored.get(this.key)?.version ?? 0) > replaces;
    this.isKeptHere = !this.isOvertaken && stored.set(this.key, draft);
    if (this.isOvertaken) return this.onFailure({ message: "Another tab holds a newer draft of this item. It was not overwritten." });
    if (this.refusal) return this.onFailure(this.refusal);
    this.queue({ ...draft, replaces: this.unsent?.replaces ?? replaces });
  }

  /** Until the server has this answer, whichever page opens next sends it. A change to the form takes it back. */
  hold(submission) {
    const draft = this.version && (stored.get(this.key) ?? this.task.draft);
    if (draft?.version === this.version) stored.set(this.key, { ...draft, submission, isSent: false });
  }

  queue(draft, pause = PAUSE_MS) {
    this.unsent = draft;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send(), pause);
  }

  /** Whether another tab or device has a draft too, so that what was typed here is stored nowhere. */
  get isContested() {
    return !this.isOver && Boolean(this.latest && (this.isOvertaken || this.refusal));
  }

  /** Put this tab's draft in the place of the other one. */
  async overwrite() {
    const draft = { ...this.latest, version: Math.max(Date.now(), (stored.get(this.key)?.version ?? 0) + 1) };
    await request("label/draft/", { task: this.task.id, ...draft, replaces: Number.MAX_SAFE_INTEGER });
    Object.assign(this, { version: draft.version, isOvertaken: false, refusal: null, unsent: null });
    stored.set(this.key, { ...draft, isSent: true });
  }

  /** Give this tab's draft up. Where it was overtaken, the browser's copy is the other tab's, and stays. */
  giveWay() {
    if (!this.isOvertaken) this.end();
    this.isOver = true;
  }

  /** Whether closing the tab now would lose something. */
  get isAtRisk() {
    return !this.isOver && Boolean(this.isContested || (this.unsent && this.isKeptHere === false));
  }

  async send() {
    const draft = this.unsent;
    if (!draft || this.isOver) return;
    this.unsent = null;
    try {
      await request("label/draft/", { task: this.task.id, ...draft }, { keepalive: draft.form.length < 15_000 });
      this.markSent(draft);
      if (this.isOver || this.isLeft) return;
      say("Draft saved");
      this.onSaved();
    } catch (failure) {
      if (this.isOver || draft.version !== this.version) return;
      // Sending a later draft would overwrite what this one was not allowed to.
      if (failure.kind === "conflict" && !failure.isKept) this.refusal = failure;
      if (failure.isKept) this.markSent(draft);
      // The server may have stored it and only the reply was lost.
      if (failure.mayPass) this.queue({ ...draft, replaces: draft.version }, RETRY_MS);
      if (!this.isLeft) this.onFailure(failure);
    }
  }

  markSent({ version }) {
    const local = stored.get(this.key);
    if (local?.version === version && !local.submission) stored.set(this.key, { ...local, isSent: true });
  }

  leave() {
    this.isLeft = true;
    return this.send();
  }

  /** The answer was stored, or the rater gave this draft up. */
  end() {
    this.isOver = true;
    if ((stored.get(this.key)?.version ?? 0) <= this.version) stored.set(this.key, null);
  }
}
