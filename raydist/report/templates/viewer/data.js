// The run's cases, as `case_data.py` packed them into the page.

async function unpacked(part) {
  const binary = atob(part.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(inflated).json();
}

/** The models, fields, topics and cases. An answer's `row` is its place in a field's values. */
async function loadRun() {
  const [head, ...parts] = await Promise.all([...document.querySelectorAll(".packed")].map(unpacked));
  const cases = parts.flat();
  let row = 0;
  for (const each of cases) {
    for (const answer of (each.answers ??= [])) answer.row = row++;
  }
  const named = new Map(head.fields.map((field) => [field.name, field]));
  const hasSamples = cases.some(({ answers }) => answers.some((a, at) => a.model === answers[at + 1]?.model));
  return { ...head, cases, named, hasSamples };
}

/** One side of a pair of models: its label, and what it did on a case. */
class Side {
  constructor(run, label, opponent) {
    this.label = label;
    this.model = run.models.indexOf(label);
    this.opponent = opponent;
  }

  answers(aCase) {
    return aCase.answers.filter((answer) => answer.model === this.model);
  }

  valueOf(field, answer) {
    return (field.against ? field.against[this.opponent] : field.values)?.[answer.row] ?? null;
  }

  /** Those of its answers to a case that have a value. */
  values(field, aCase) {
    const values = this.answers(aCase).map((answer) => this.valueOf(field, answer));
    return values.filter((value) => value !== null);
  }

  mean(field, aCase) {
    const values = this.values(field, aCase);
    // It is rounded, so that the same values in another order are no change.
    const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
    return values.length > 1 ? Number(mean.toPrecision(12)) : (values[0] ?? null);
  }
}

/** Two sides, or one if the run has one model. */
function sidesOf(run, pair) {
  return pair.map((label, at) => new Side(run, label, pair[1 - at]));
}

/** Whether a case has two answers to set against each other. */
function isPaired(run) {
  return run.models.length > 1 && !run.isSplit;
}

function distanceOf(aCase, sides) {
  const [first, second] = sides.map((side) => side.model).sort((a, b) => a - b);
  return aCase.distances?.find(([a, b]) => a === first && b === second)?.[2] ?? null;
}

/** The case's topics and segments, without those that only hold another of them. */
function narrowestTopics(run, aCase) {
  const parents = new Set(aCase.topics?.map((at) => run.topics[at].parent));
  return (aCase.topics ?? []).filter((at) => !parents.has(at)).map((at) => run.topics[at]);
}

/** The places in `run.turns` of all that was said to the models, apart from the question. */
function turnsOf(aCase, answers) {
  const heard = answers.flatMap((answer) => [answer.prompt, answer.steps?.map((s) => s.before)]);
  return [aCase.before, aCase.after, heard].flat(Infinity).filter(Number.isInteger);
}
