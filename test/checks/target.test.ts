import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { judgeTarget } from "../../src/checks/target-check.js";

const judge = (target: string | string[], reply: string, answerPattern?: string) =>
  judgeTarget({ kind: "target", values: [target].flat(), answerPattern }, reply);

const CASES: [target: string, right: string[], wrong: string[]][] = [
  [
    "18",
    [
      "They cost **$18.00**.",
      "9 + 9 = 18\nA: 18",
      "Two pies at 9 each.\n#### 18",
      "The answer is 9 + 9 = 18.",
      "The answer is 18 because each of 2 costs 9.",
      "Answer: 18 eggs in 3 boxes",
      "She makes **$18** from 9 eggs.",
      "There are 18 eggs (3 boxes of 6).",
      "It is 18, not 20.",
      "18\n\nEach of the 2 costs 9.",
      "The area is 18 cm².",
      "The answer is eighteen.",
      "The answer is 20. Actually, it is 18.",
      "The answer is 18. Checking with 2 x 9, the answer is correct.",
      "It is 18. Would you like 3 more examples?",
      "#### Step 1\nAdd 9 and 9 to get 18.",
      '{"answer": "18", "steps": 2}',
      "<answer>18</answer> after 2 steps",
      "$\\frac{36}{2}$",
      "答案是18",
      "The answer is 18.\n\nIf one more broke, the answer would be 17.",
      "If each costs 9, the answer would be 18.",
      "Answer: 18\n\nThe answer is found by multiplying 9 by 2.",
    ],
    [
      "The answer is 180.",
      "The answer is 20. Had 2 broken, the answer would be 18.",
      "Starting from 18 pens, I get 800. Answer: 800",
      "1/18",
      "18.5",
      "-18",
      "18,000",
      "18 million",
      "18k",
      "x18",
      "2^18",
      "18:30",
      "1.18.2",
      "10 + 18",
      "17-18",
      "It is not 18.",
      "It is more than 18.",
      "The answer is 18 or 19.",
      "The answer is 18 (or 19).",
      "The answer is 18. Or maybe 19.",
      "It is between 17 and 18.",
      "16, 17, 18",
      "16\n17\n18",
      "18\n19",
      "18\n\nBut 2 more came, which makes 20.",
      "\\boxed{17} or \\boxed{18}",
      "\\boxed{18\\sqrt{2}}",
      "The answer is 18. Wait, no, it is 20.",
      "I first got 18. The answer is unknown.",
      "<think>The answer is 18.</think>I cannot say.",
      "<think>So it is 18",
      "Answer: 18</think>20",
      "So far there are 18. Next we take away the",
    ],
  ],
  ["2", ["2", "It is 2.0."], ["1/2", "\\frac{1}{2}", "2/3", "√2", "2π"]],
  ["70000", ["It is $70,000.", "$\\boxed{70{,}000}$", "7e4", "70 thousand", "7 \\times 10^{4}"], ["70.000", "170,000"]],
  ["1,000", ["1000"], ["100"]],
  ["-7", ["x = −7.0", "(-7)", "-$7", "negative 7"], ["7", "5-7", "-17", "- 7"]],
  ["0.5", [".5", "0.50", "1/2", "½", "50%", "\\dfrac12"], ["5", "0.05"]],
  ["\\frac{3}{2}", ["1.5", "1 1/2", "\\boxed{\\frac{6}{4}}"], ["3", "2", "-\\frac{3}{2}"]],
  ["1945", ["It ended on May 8, 1945."], ["It ended on May 8, 1946.", "8, 1945"]],
  ["0", ["0.0", "-0"], ["10", "0.1"]],
  ["007", ["agent 007."], ["7", "0007"]],
  ["9007199254740993", ["9,007,199,254,740,993"], ["9007199254740992"]],
  [
    "A",
    [
      "A",
      "(a)",
      "A is right.",
      "Option A is right, since B is a brick.",
      "B is wrong, so A.",
      "A) pear\n\nB is a brick.",
    ],
    ["The answer is B.", "A brick.", "The answer is a brick.", "Not A.", "A or B", "A) pear\nB) brick", "Answer: A, B"],
  ],
  [
    "(B)",
    [
      "ANSWER: B",
      "The answer is B. The other answers are plants.",
      "(B) is the correct answer. Wood, in (A), comes from trees.",
      "B) iron\n\nOption A names wood, so it cannot be right.",
      "The correct option is **B**.",
      "\\boxed{\\text{B}}",
      "## Answer\nB) iron",
      "I pick (B). I hope this answer is helpful.",
    ],
    [
      "(A) (B)",
      "(A) wood (B) iron",
      "(A) wood\n(B) iron",
      "Answer: (C) vitamin B",
      "Both (A) and (B).",
      "(B) is wrong.",
    ],
  ],
  [
    "No",
    [
      "No.",
      "No, ten is even.",
      "No. Ten is even.",
      "No, it is not. Two divides it, so it is composite.",
      "Ten is even, so no.",
    ],
    [
      "Yes, ten is a well-known prime.",
      "Yes, there is no other divisor.",
      "I know.",
      "Yes or no.",
      "Yes. No.",
      "yes no",
    ],
  ],
  [
    "valid",
    ["The argument is **valid**.", "It is **valid**. An invalid one would deny the premise."],
    [
      "The argument is invalid.",
      "Let us see whether it is valid. It has two premises.",
      "It is **invalid**. A valid one would need another premise.",
      "It is not valid.",
      "It isn't logically valid.",
      "invalid, valid",
    ],
  ],
  ["invalid", ["It is not valid."], ["It is valid or it is invalid.", "I do not think that it is invalid."]],
  ["False", ["True and False is False."], ["not True is not False, so the answer is True.", "True False"]],
  [
    "Paris",
    [
      "paris",
      "(B) Paris",
      "The capital is Paris.",
      "Lyon is large. But the capital is Paris, on the Seine.",
      "It is Paris, not Lyon.",
      "It is Paris, although Lyon was once.",
      "Although Lyon is large, the capital is Paris.",
      "It is the larger, which is Paris.",
      "It is on the Seine, which flows north so it is Paris.",
      "The riddle is **hard**. But it is Paris.",
      "It is not Lyon but Paris.",
      "The capital is **Paris**. It lies on the Seine.",
      "Paris.\n\nIt has been the capital for centuries.",
      "It is Paris. Let me know if you need more!",
    ],
    [
      "Parisian",
      "Answer: Lyon, because Paris is too big.",
      "Answer: Lyon (Paris is too big)",
      "The answer is Lyon, near Paris.",
      "It is Lyon, which is south of Paris.",
      "It is Lyon, although many think it is Paris.",
      "Although Paris is large, the capital is Lyon.",
      "The capital is **Lyon**. Paris is the largest city.",
      "It is not Paris.",
      "Paris is not the capital.",
      "Is it Paris?",
      "It is Lyon rather than Paris.",
      "Paris is large. The capital is Lyon.",
      "It is Paris or Lyon.",
      "It is Lyon, Nice, Paris.",
      "It is one of Lyon and Paris.",
      "Lyon Nice Paris",
      "- Lyon\n- Nice\n- Paris",
      "Paris\nLyon",
      "(A) Paris (B) Lyon",
      "A) Lyon\nB) Paris",
      "- Aix en Provence\n- Paris",
      "I don't think that it is Paris.",
    ],
  ],
  ["John F. Kennedy", ["It was John F. Kennedy."], ["It was Kennedy."]],
  ["北京", ["首都是北京。"], ["首都不是北京。"]],
  [
    "ant bee cat",
    ["So the answer is ant, bee, cat."],
    ["ant bee cat dog", "The answer is bee ant cat.", "ant ant bee cat"],
  ],
  ["] )", ["The answer is ] ).", "])", "`] )`"], ["The answer is ] ) ).", "} ] )", "7: ] )"]],
  ["x^2+1", ["\\boxed{x^{2} + 1}"], ["The answer is x^2+1+y."]],
  ["12/25/1937", ["It is 12/25/1937."], ["It is 12/25/1938."]],
];

test.each(CASES)("the target %s is compared with the final answer", (target, right, wrong) => {
  expect([...right, ...wrong].filter((reply) => judge(target, reply).pass)).toEqual(right);
});

test("says what it took as the answer, or that there is none", () => {
  expect(judge("18", "So **$20**.")).toEqual({ pass: false, output: 'Its answer is "20".', finalAnswer: "20" });
  expect(judge("A", "A or B").output).toBe('It gives several answers: "A or B".');
  expect(judge("18", "Hard to say.")).toMatchObject({
    output: "No answer was found: it gives no number.",
    finalAnswer: null,
  });
  expect(judge(["18", "many"], "There are many.").pass).toBe(true);
});

test("answerPattern overrides the search, but not in thinking", () => {
  const pattern = String.raw`RESULT\[(.*?)\]`;
  expect(judge("18", "RESULT[7] RESULT[18.0] The answer is 3.", pattern).pass).toBe(true);
  expect(judge("18", "<think>RESULT[18]</think>The answer is 18.", pattern)).toMatchObject({
    output: "No answer was found: answerPattern matches nothing.",
  });
});

describe("however it is dressed", () => {
  const pairs = fc.oneof(
    fc
      .uniqueArray(fc.integer({ min: -2000, max: 200_000 }), { minLength: 2, maxLength: 2 })
      .map((two) => two.map(String)),
    fc
      .integer({ min: 1, max: 999 })
      .chain((n) => fc.constantFrom(`${n}0`, `1${n}`, `-${n}`, `${n}.5`, `${n}/7`).map((near) => [`${n}`, near])),
    ...[
      ["A", "B", "C", "D", "E"],
      ["yes", "no"],
      ["True", "False"],
      ["valid", "invalid"],
      ["Oslo", "Rome", "New Delhi", "Romeo"],
    ].map((all) => fc.shuffledSubarray(all, { minLength: 2, maxLength: 2 })),
  );
  const markup = fc.constantFrom("@", "**@**", "*@*", "`@`", "$@$", "\\(@\\)", "$\\text{@}$", '"@"', "__@__");
  const statement = fc.constantFrom(
    "@",
    "@.",
    "The answer is @.",
    "So the final answer is: @",
    "**Answer:** @",
    "**Final Answer**: @",
    "ANSWER: @",
    "### Final answer\n\n@",
    "#### @",
    "<answer>@</answer>",
    "\\[ \\boxed{@} \\]",
    "Therefore, it is @.",
    "The answer is @, not #.",
    "It is @, although one might say #.",
    "It is @, even though # is close.",
  );
  const before = fc.constantFrom(
    "",
    "<think>The answer is #.</think>",
    "One might guess that it is #, at first sight.\n\n",
    "Let us check whether # fits the question.\r\n",
  );
  const after = fc.constantFrom("", "\n", "\n\nLet me know if you need more.", "<thinking>Answer: #</thinking>");
  const seeded = { seed: 14, numRuns: 4000 };

  test("a right answer passes, and a wrong one does not", () => {
    const holds = ([said = "", other = ""]: string[], mark: string, form: string, start: string, end: string) => {
      // A heading with text after it is only a heading.
      fc.pre(!(form.startsWith("####") && end.includes("Let")));
      const fill = (text: string) => text.replace(/(?<!#)#(?!#)/, other).replace("@", () => mark.replace("@", said));
      const reply = [start, form, end].map(fill).join("");
      expect([judge(said, reply).pass, judge(other, reply).pass], reply).toEqual([true, false]);
    };
    fc.assert(fc.property(pairs, markup, statement, before, after, holds), seeded);
  });

  test("a list of candidates passes for none of them", () => {
    const joint = fc.constantFrom(" or ", ", ", " and ", " / ", "\n", ", or maybe ", "; ");
    const form = fc.constantFrom("@", "The answer is @.", "ANSWER: @", "\\boxed{@}");
    const holds = (both: string[], mark: string, between: string, around: string) => {
      fc.pre(between !== " / " || !/\d/.test(both.join("")));
      const reply = around.replace("@", () => both.map((each) => mark.replace("@", each)).join(between));
      expect(
        both.filter((target) => judge(target, reply).pass),
        reply,
      ).toEqual([]);
    };
    fc.assert(fc.property(pairs, markup, joint, form, holds), seeded);
  });
});

test("a reply of any shape is judged, in time that grows only with its length", () => {
  const pieces = [
    "1",
    "1,",
    "a ",
    "A ",
    "(",
    "*",
    " ",
    "\n",
    "\\boxed{",
    "answer is ",
    "<think>",
    "no ",
    "#",
    "1/",
    "\\frac{",
    "a or ",
  ];
  for (const piece of pieces)
    for (const target of ["7", "B", "yes", "Oslo"]) expect(judge(target, piece.repeat(30_000)).pass).toBe(false);
});
