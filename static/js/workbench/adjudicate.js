// Settle one dispute: take an answer or write a third, and say why.
import { AnswerForm, stateOf } from "./answer-form.js";
import { listen } from "./keys.js";
import { button, byId, data, request, signInLink, stored, warn } from "./page.js";
import { Picker } from "./picker.js";
import "./remarks.js";

const THIRD = "third";
const RETRY_MS = 3000;
const key = `decision:${data.dispute}`;
const kept = stored.get(key);
const reason = byId("reason");
let isBusy, retry;

const form = new AnswerForm(byId("fields"), {
  form: data.form,
  candidate: data.candidate,
  state: kept?.state ?? stateOf(data.common),
  onChange: changed,
  onDone: () => reason.focus(),
  onOutsider: (item) => warn(`${item.reference} is outside the study, so the bug would count nowhere. Label it here.`),
});
const choice = new Picker({
  name: "Decision",
  definition: "A third answer starts from the labels on which the others agree.",
  options: [...data.choices.map(({ name }, id) => ({ id, name })), { id: THIRD, name: "Write a third answer" }],
  chosen: kept?.chosen ?? [],
  onChange: changed,
  onDone: () => (isThird() ? form.focus() : choice.chosen.length && reason.focus()),
});
const isThird = () => choice.chosen[0] === THIRD;

function changed() {
  clearTimeout(retry);
  warn();
  byId("fields").hidden = !isThird();
  stored.set(key, { chosen: choice.chosen, state: form.state, reason: reason.value });
}

function complaint() {
  if (!choice.chosen.length) return choice.input.focus(), "Take one of the answers, or write a third.";
  return (isThird() && form.complaint()) || (reason.value.trim() ? "" : (reason.focus(), "Give a reason."));
}

async function submit() {
  if (isBusy) return;
  const lacking = complaint();
  if (lacking) return warn(lacking);
  clearTimeout(retry);
  isBusy = true;
  byId("panel").setAttribute("aria-busy", "true");
  const answer = isThird() ? form.answer() : data.choices[choice.chosen[0]].answer;
  try {
    const { next } = await request(`adjudicate/${data.candidate}/settle/`, { dispute: data.dispute, answer, reason: reason.value });
    stored.set(key, null);
    location.assign(next);
  } catch (failure) {
    isBusy = false;
    byId("panel").removeAttribute("aria-busy");
    if (failure.mayPass) retry = setTimeout(submit, RETRY_MS);
    const reload = failure.kind === "conflict" && button("Open it again", () => location.reload());
    warn(`Not saved. ${failure.message}${failure.mayPass ? " Trying again…" : ""}`, signInLink(failure), reload);
  }
}

const inThird = (command) => () => (choice.set([THIRD]), command());
listen({
  form,
  submit,
  returnToForm: () => (isThird() && form.active ? form.focus(form.active) : choice.input.focus()),
  commands: {
    "+": inThird(() => form.addBug()),
    "-": inThird(() => form.toggleKind("exclusion")),
    "=": inThird(() => form.toggleKind("original")),
    "#": () => byId("remark").elements.text.focus(),
    ">": () => byId("skip")?.click(),
  },
});
byId("answer").addEventListener("submit", (event) => (event.preventDefault(), submit()));
reason.addEventListener("input", changed);
reason.value = kept?.reason ?? "";
byId("choice").append(choice.element);
byId("fields").hidden = !isThird();
form.show();
choice.input.focus({ preventScroll: true });
