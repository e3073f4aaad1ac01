// Source text as coloured pieces. They are only ever shown as text nodes.
import Prism from "prismjs/components/prism-core";
import "prismjs/components/prism-clike";
import "prismjs/components/prism-c";
import "prismjs/components/prism-cpp";
import "prismjs/components/prism-fortran";
import "prismjs/components/prism-python";
import type { TokenStream } from "prismjs";

export interface Piece {
  text: string;
  kind: string;
}

const LONGEST_COLOURED = 400_000;

function grammarOf(path: string) {
  const { fortran = {}, cpp = {}, python = {} } = Prism.languages;
  if (/\.py[iwx]?$/.test(path)) return python;
  const fixedForm = { ...fortran, comment: { pattern: /^[c*].*|!.*/im, greedy: true } };
  return /\.f(or|77)?$/i.test(path) ? fixedForm : /\.f\d\d$/i.test(path) ? fortran : cpp;
}

export function highlight(path: string, lines: string[]): Piece[][] {
  const text = lines.join("\n");
  const result: Piece[][] = [[]];
  const add = (stream: TokenStream, kind: string) => {
    if (Array.isArray(stream)) stream.forEach((part) => add(part, kind));
    else if (typeof stream !== "string") add(stream.content, stream.type);
    else
      stream.split("\n").forEach((part, number) => {
        if (number) result.push([]);
        result.at(-1)?.push({ text: part, kind });
      });
  };
  add(text.length > LONGEST_COLOURED ? text : Prism.tokenize(text, grammarOf(path)), "");
  return result;
}
