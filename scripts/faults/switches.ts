// Puts many edits into one source text, each behind a switch, so that one bundle serves them all.

import { parseSync, type Span, Visitor } from "oxc-parser";

export interface Edit {
  file: string;
  find: string;
  replace: string;
}

/** The variable that holds the number of the edit in force. Whoever loads the text provides it. */
export const SWITCH = "editInForce";

/** Code that can have an alternative: a function's body, or the value of a module's constant. */
interface Site extends Span {
  isBlock: boolean;
  runsAtLoad: boolean;
}

function sitesIn(file: string, source: string): Site[] {
  const sites: Site[] = [];
  const addBody = ({ body }: { body: (Span & { type: string }) | null }): void => {
    if (body) sites.push({ ...body, isBlock: body.type === "BlockStatement", runsAtLoad: false });
  };
  const { program } = parseSync(file, source);
  const functions = { FunctionDeclaration: addBody, FunctionExpression: addBody, ArrowFunctionExpression: addBody };
  new Visitor(functions).visit(program);
  for (const statement of program.body) {
    const declared = statement.type === "ExportNamedDeclaration" ? statement.declaration : statement;
    for (const { init } of declared?.type === "VariableDeclaration" ? declared.declarations : [])
      if (init) sites.push({ ...init, isBlock: false, runsAtLoad: true });
  }
  return sites.sort((one, other) => other.start - one.start);
}

/** An alternative, and where in the source it goes. */
export interface Switch {
  at: number;
  text: string;
  /** The switch must be set before the module is loaded. */
  runsAtLoad: boolean;
}

/** An edited copy of the innermost function or constant around the edit, which runs in its place while it is in force. */
export function switchFor(source: string, { file, find, replace }: Edit, number: number): Switch {
  const matches = source.split(find).length - 1;
  if (matches !== 1) throw new Error(`"${find}" matches ${file} ${matches} times. Make it match once.`);
  const [from, to] = [source.indexOf(find), source.indexOf(find) + find.length];
  const site = sitesIn(file, source).find(({ start, end }) => start <= from && to <= end);
  if (!site) throw new Error(`"${find}" in ${file} must lie within one function's body or one constant's value.`);
  const { start, end, isBlock, runsAtLoad } = site;
  const edited = source.slice(start, from) + replace + source.slice(to, end);
  const inForce = `${SWITCH}.number === ${number}`;
  return isBlock
    ? { at: start + 1, text: `if (${inForce}) { ${edited} return; }`, runsAtLoad }
    : { at: start, text: `${inForce} ? (${edited}) : `, runsAtLoad };
}

export function withSwitches(source: string, switches: readonly Switch[]): string {
  return switches
    .toSorted((one, other) => other.at - one.at)
    .reduce((result, { at, text }) => result.slice(0, at) + text + result.slice(at), source);
}
