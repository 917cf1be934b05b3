import type { AuditEntry } from "../../shared/api/audit.ts";
import { type Clock, SECOND } from "../../shared/api/time.ts";
import { AUDIT_INDEXES, auditItem } from "../../shared/store/dynamo-audit.ts";
import type { Acquired, Lease, Listing } from "../../shared/store/store.ts";

const WRITE_UNIT_BYTES = 1024;
const READ_UNIT_BYTES = 4096;
const SCAN_PAGE_BYTES = 2 ** 20;
// What one partition takes each second.
const PARTITION = { writes: 1000, reads: 3000 };

type Kind = keyof typeof PARTITION;

/** An item is taken to be as large as its JSON, which is a little more than DynamoDB counts. */
function bytesOf(item: unknown): number {
  return JSON.stringify(item ?? null).length;
}

/** Counts the DynamoDB capacity units that the stores' calls would use, in all and on the busiest key. */
export class TableMeter {
  readonly units = { writes: 0, reads: 0 };
  readonly hottest = { key: "", share: 0 };
  auditBytes = 0;
  readonly #clock: Clock;
  readonly #sizes = new Map<string, number>();
  readonly #thisSecond = new Map<string, number>();
  #second = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Returns how many requests, one after another, the call would have been. */
  hubCall(method: string, args: unknown[], result: unknown): number {
    const [first, second, third, fourth] = args;
    const key = typeof first === "string" ? first : ((first as Lease | undefined)?.key ?? "");
    switch (method) {
      case "acquire":
        return this.#write(key, (result as Acquired | undefined)?.record);
      case "release":
        return this.#write(key, third);
      case "commit":
        for (const entry of fourth as AuditEntry[]) this.#append(entry);
        return this.#write(key, third, 2);
      case "reserve":
        return this.#write(key) + (result === second ? 0 : this.#write(key));
      case "join":
      case "leave":
        return this.#write(key);
      case "list":
        return this.#scan(result as Listing);
      default:
        this.#use("reads", key, Math.ceil((this.#sizes.get(key) ?? 1) / READ_UNIT_BYTES));
        return 1;
    }
  }

  wakerCall(spoke: string, method: string, [first]: unknown[], result: unknown): number {
    const key = `${spoke} ${method.replace(/^[a-z]+/, "")} ${typeof first === "string" ? first : bytesOf(first)}`;
    if (method === "listRoutes") this.#use("reads", key, Math.ceil(bytesOf(result) / READ_UNIT_BYTES));
    else if (method.startsWith("read")) this.#use("reads", key, 1);
    else this.#use("writes", key, Math.ceil(bytesOf(first) / WRITE_UNIT_BYTES));
    // The waker is told of a new route by a counter.
    if (method !== "putRoute") return 1;
    this.#use("writes", `${spoke} changes`, 1);
    return 2;
  }

  /** A write is charged by the whole item, before or after, and twice in a transaction. */
  #write(key: string, record?: unknown, times = 1): number {
    const before = this.#sizes.get(key) ?? 1;
    const after = record === undefined ? before : bytesOf(record);
    this.#sizes.set(key, after);
    this.#use("writes", key, times * Math.ceil(Math.max(before, after) / WRITE_UNIT_BYTES));
    return 1;
  }

  #append(entry: AuditEntry): void {
    const bytes = bytesOf(entry);
    const units = Math.ceil(bytes / WRITE_UNIT_BYTES);
    this.auditBytes += bytes;
    this.#use("writes", `audit ${entry.claim}`, 2 * units);
    const item = auditItem(entry, 0);
    for (const key of Object.values(AUDIT_INDEXES)) if (item[key]) this.#use("writes", `audit ${item[key].S}`, units);
  }

  /** A scan is eventually consistent, and so at half price. Leases, rate limiters and indexes add a little to each record. */
  #scan({ records }: Listing): number {
    const bytes = [...this.#sizes.values()].reduce((sum, size) => sum + size + 100, records.length);
    this.units.reads += Math.ceil(bytes / READ_UNIT_BYTES) / 2;
    return Math.ceil(bytes / SCAN_PAGE_BYTES);
  }

  #use(kind: Kind, key: string, units: number): void {
    this.units[kind] += units;
    const second = Math.floor(this.#clock.now() / SECOND);
    if (second !== this.#second) this.#thisSecond.clear();
    this.#second = second;
    const share = (this.#thisSecond.get(key) ?? 0) + units / PARTITION[kind];
    this.#thisSecond.set(key, share);
    if (share > this.hottest.share) Object.assign(this.hottest, { key, share });
  }
}
