import { oneLine } from "../base/text.js";
import { type Chosen, choose } from "./answer/choose.js";
import { LABELS, labelTarget } from "./answer/labels.js";
import { afterLastMarker } from "./answer/marker.js";
import { plainText, withoutThinking } from "./answer/markup.js";
import { NUMBERS, numberTarget } from "./answer/numbers.js";
import type { Kind } from "./answer/mention.js";
import { oppositesOf } from "./answer/opposites.js";
import { retracts, type Sentence, sentencesOf, withoutCourtesies } from "./answer/sentences.js";
import { findWords } from "./answer/words.js";
import type { TargetTest } from "./check.js";
import type { Judgement } from "./judgement.js";
import { lastMatch, quote } from "./text-check.js";

const MAX_ANSWER_CHARS = 200;

interface Passage {
  sentences: Sentence[];
  /** It follows a marker, so the answer is at its start. */
  isMarked: boolean;
}

/** The part of a reply that holds its answer. */
function passageOf(reply: string, { values, answerPattern }: TargetTest): Passage {
  const said = withoutThinking(reply).replace(/\r\n?/g, "\n");
  if (answerPattern !== undefined)
    return { sentences: sentencesOf(lastMatch(answerPattern, said) ?? ""), isMarked: true };
  const isTarget = (remark: string): boolean =>
    /correct|right/i.test(remark) && values.some((value) => /correct|right|left|wrong/i.test(value));
  const marked = afterLastMarker(said, isTarget);
  const sentences = sentencesOf(marked ?? said);
  const retraction = sentences.findLastIndex(retracts);
  if (marked !== undefined && retraction < 1) return { sentences, isMarked: true };
  const standing = sentences.slice(Math.max(0, retraction));
  return { sentences: withoutCourtesies(standing), isMarked: false };
}

interface Finding {
  /** What was taken as the answer, if anything. */
  text: string | undefined;
  pass: boolean;
  sought: string;
  isSeveral?: boolean;
}

function findingOf(kind: Kind, chosen: Chosen | undefined, wanted: string[]): Finding {
  const mentions = chosen?.mentions ?? [];
  const pass =
    mentions.length === wanted.length &&
    wanted.every((value) => mentions.some(({ values }) => values.includes(value))) &&
    !(wanted.length > 1 && /\bor\b/.test(chosen?.text ?? ""));
  return { text: chosen?.text, pass, sought: kind.name, isSeveral: mentions.length > wanted.length };
}

function find(written: string, { sentences, isMarked }: Passage): Finding {
  const target = plainText(written);
  const word = target.toLowerCase().replace(/\.$/, "");
  const among = (kind: Kind, wanted: string[]): Finding => findingOf(kind, choose(kind, sentences, isMarked), wanted);
  const [number, label, opposites] = [numberTarget(target), labelTarget(target), oppositesOf(word)];
  if (number) return among(NUMBERS, number);
  if (label) return among(LABELS, label);
  if (opposites) return among(opposites, [word]);
  const found = findWords(written, sentences, isMarked);
  return { text: found?.text, pass: found?.pass ?? false, sought: "statement" };
}

/** Finds a reply's final answer as a careful reader would, and compares it with the target. */
export function judgeTarget(test: TargetTest, reply: string): Judgement {
  const passage = passageOf(reply, test);
  const findings = test.needsAll
    ? [findingOf(LABELS, choose(LABELS, passage.sentences, passage.isMarked), test.values)]
    : test.values.map((target) => find(target, passage));
  const best = findings.find(({ pass }) => pass) ?? findings.find(({ text }) => text !== undefined);
  if (best?.text === undefined) {
    const isUnmatched = test.answerPattern !== undefined && passage.sentences.length === 0;
    const why = isUnmatched ? "answerPattern matches nothing" : `it gives no ${findings[0]?.sought}`;
    return { pass: false, output: `No answer was found: ${why}.`, finalAnswer: null };
  }
  const finalAnswer = oneLine(best.text, MAX_ANSWER_CHARS);
  const output = best.isSeveral
    ? `It gives several answers: ${quote(finalAnswer)}.`
    : `Its answer is ${quote(finalAnswer)}.`;
  return { pass: best.pass, output, finalAnswer };
}
