// The lines that say how the runs ended. They stay in view with the controls, so they are short.

function outcomeOf(run) {
  const length = `${run.length} ${run.step}${run.length === 1 ? "" : "s"}`;
  const outcomes = {
    diverged: `DIVERGED after ${length}`,
    max_iter: `ran for ${length}${run.note ? " without converging" : ""}`,
    early_stopping: `stopped early after ${length}`,
    callback: `stopped by a callback after ${length}`,
    separable: "has no minimum, since the data is separable",
  };
  const kept = run.keepsEarlier ? `, and kept ${run.step} ${keptEpoch(run)}` : "";
  return `${outcomes[run.outcome] ?? `${run.outcome} after ${length}`}${kept}`;
}

function writeStatus(shown) {
  const [pinned, current] = [shown.length > 1 ? shown[0] : null, shown.at(-1)];
  const status = `Current: ${outcomeOf(current.run)}`;
  // A screen reader repeats the status whenever it is written, so we write it only if it changes.
  if (element("status").textContent !== status) element("status").textContent = status;
  document.body.classList.toggle("diverged", diverged(current.run));
  element("settings").textContent = current.run.settings;
  element("note").textContent = current.run.note;
  element("pinned").hidden = !pinned;
  if (!pinned) return;
  const differences = controls.flatMap(({ name, texts }, c) =>
    (pinned.choice[c] === current.choice[c] ? [] : [`${name} = ${texts[pinned.choice[c]]}`]));
  element("pinned").textContent = differences.length
    ? `Pinned at ${differences.join(", ")}: ${outcomeOf(pinned.run)}`
    : "Pinned: the same run";
}
