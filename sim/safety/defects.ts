import type { AuditEntry } from "../../shared/api/audit.ts";
import { describeError } from "../../shared/api/errors.ts";
import type { Must } from "./violation.ts";

const INJECTED = ["ThrottlingException", "TimeoutError", "InternalServiceFault", "WorkerDied"];
const OWN = ["LeaseLostError", "CircuitOpen"];
/** AWS's answers to a write that is repeated, or about something that has just gone. */
const RACES = [
  "PriorityInUseException",
  "ResourceInUseException",
  "RuleNotFoundException",
  "TargetGroupNotFoundException",
  "ResourceNotFoundException",
  "DB(Cluster|Instance)NotFoundFault",
  "InvalidDB(Cluster|Instance)StateFault",
  "ValidationError: Instance Id not found",
];
const EXPECTED = new RegExp(`\\b(${[...INJECTED, ...OWN, ...RACES].join("|")})\\b`);
const NAMED_ERRORS = /\b[A-Z]\w*(Error|Exception): [^.]*/g;

/** Rule 7: an error that was neither injected nor expected is a defect, also if ebb caught it and carried on. */
export class Defects {
  readonly #found = new Set<string>();
  readonly #explained = new Set<string>();

  /** AWS may refuse a write that comes late, or that rests on a stale read, for what has changed since. */
  explained(error: unknown): void {
    this.#explained.add(describeError(error));
  }

  /** For an error that a handler threw or logged, or that a call gave it. */
  met(error: unknown): void {
    const text = describeError(error);
    if (!EXPECTED.test(text)) this.#found.add(text);
  }

  /** For a status or an audit entry, which quotes the errors that a pass has caught. */
  told({ message, event }: Pick<AuditEntry, "message"> & { event?: AuditEntry["event"] }): void {
    if (event === "ActionFailed") this.met(message);
    if (message.match(NAMED_ERRORS)?.some((error) => !EXPECTED.test(error))) this.#found.add(message);
  }

  report(must: Must): void {
    for (const text of this.#found)
      must(
        [...this.#explained].some((error) => text.includes(error)),
        7,
        text,
      );
    this.#found.clear();
  }
}
