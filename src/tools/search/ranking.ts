export interface Searchable {
  name: string;
  description: string;
}

const NAME_WEIGHT = 3;
const USUAL_LENGTH = 30;
const FILLERS = new Set("a an the and or of to for in on as with is it my".split(" "));
const WORD = /\p{sc=Han}|[^\P{L}\p{sc=Han}]+\d*|\d+/gu;

/** In lower case, cut at capitals too, and without the commonest endings, so that "listIssues" meets "issue listing". */
function stemsOf(text: string): Set<string> {
  const words = `${text} ${text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")}`.toLowerCase().match(WORD) ?? [];
  return new Set(words.filter((word) => !FILLERS.has(word)).map(stemOf));
}

function stemOf(word: string): string {
  return word
    .replace(/(?<=...)ies$/, "y")
    .replace(/(?<=...)(ing|ers?|ed|es?|(?<!s)s)$/, "")
    .replace(/(?<=..)(\p{L})\1$/u, "$1");
}

/** Gives a search over `items`, best first. A rare word counts for more, and so does one in a name. */
export function searchOver<Item extends Searchable>(items: readonly Item[]): (query: string) => Item[] {
  const indexed = items.map((item) => ({ item, inName: stemsOf(item.name), inText: stemsOf(item.description) }));
  return (query) => {
    const terms = [...stemsOf(query)].map((stem) => {
      const holders = indexed.filter(({ inName, inText }) => inName.has(stem) || inText.has(stem)).length;
      return { stem, rarity: Math.log(1 + items.length / (holders || 1)) };
    });
    const scored = indexed.map(({ item, inName, inText }) => {
      // A long description holds many words by chance, and a name that holds little else is a better match.
      const textWeight = 2 / (1 + Math.sqrt(inText.size / USUAL_LENGTH));
      const nameWeight = NAME_WEIGHT + 1 / (inName.size || 1);
      const weigh = (stem: string): number => (inName.has(stem) ? nameWeight : 0) + (inText.has(stem) ? textWeight : 0);
      return { item, score: terms.reduce((sum, { stem, rarity }) => sum + rarity * weigh(stem), 0) };
    });
    return scored
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .map(({ item }) => item);
  };
}
