// Two episodes with their steps aligned, and the step at which they part.

/** An answer's steps, each with its own text and marks. A plain answer is one step. */
function stepsOf(answer, look) {
  const marks = answer.marks?.[look.marked] ?? [];
  const steps = answer.steps ?? [{ ...answer, start: 0, end: answer.text.length }];
  return steps.map((step, at) => ({
    ...step,
    number: at + 1,
    text: answer.text.slice(step.start, step.end),
    marks: marks.map((span) => span.map((place) => place - step.start)),
  }));
}

function deedOf(step) {
  return !step ? "has ended" : step.tools ? `calls ${step.tools.join(" and ")}` : "replies";
}

/** Rows of steps. Steps that do the same share a row, unless a replay has paired them already. */
function aligned(a, b, isReplay) {
  const anchors = isReplay ? [] : common(a.map(deedOf), b.map(deedOf));
  const rows = [];
  let [i, j] = [0, 0];
  for (const [nextI, nextJ] of [...anchors, [a.length, b.length]]) {
    while (i < nextI || j < nextJ) rows.push([i < nextI ? a[i++] : null, j < nextJ ? b[j++] : null]);
    if (i < a.length) rows.push([a[i++], b[j++]]);
  }
  return rows;
}

/** The place of the first steps that do something else; or else of the first that are reworded. */
function partingOf([a, b], sides) {
  const calls = (step) => step?.tools && step.text.slice(step.text.lastIndexOf("\n") + 1);
  const places = [...Array(Math.max(a.length, b.length)).keys()];
  const at = places.find((n) => deedOf(a[n]) !== deedOf(b[n]) || calls(a[n]) !== calls(b[n]));
  if (at === undefined) {
    const how = "The wording first differs here, but both take the same steps.";
    return { at: places.find((n) => a[n].text !== b[n].text), how };
  }
  const [first, second] = [a[at], b[at]].map(deedOf);
  const how =
    first === second
      ? `each ${first}, but with other arguments`
      : `${sides[0].label} ${first}, and ${sides[1].label} ${second}`;
  return { at, how: `The runs diverge here: ${how}.` };
}

function episodeRows(run, sides, answers, look) {
  const steps = answers.map((answer) => (answer ? stepsOf(answer, look) : []));
  const isPair = answers.filter(Boolean).length === 2;
  const isReplay = answers.some((answer) => answer?.isReplay);
  const rows = aligned(steps[0], steps[1] ?? [], isReplay).map((row) => row.slice(0, sides.length));
  const parting = isPair ? partingOf(steps, sides) : {};
  const banner = parting.at >= 0 && element("p", { className: "parting", tabIndex: -1 }, parting.how);
  // A replayed step followed the log's turns, which a stored run keeps only with the log.
  const heard = (row, at) => (isReplay && !row[at].before?.length ? row[1 - at] : row[at])?.before;
  const drawn = rows.map((row, place) => {
    const texts = comparedTexts(row, look);
    const boxes = row.map(
      (step, at) =>
        step && [
          turnBoxes(run, heard(row, at), look),
          element("span", { className: "role" }, `Step ${step.number}: ${deedOf(step)}`),
          texts[at],
          remark(step.remark),
        ],
    );
    return [place === parting.at && banner, sideBoxes(sides, boxes)];
  });
  const jump = () => {
    banner.scrollIntoView({ block: "center" });
    banner.focus();
  };
  return [parting.at > 1 && button({ className: "jump" }, "Go to where the runs diverge", jump), drawn];
}
