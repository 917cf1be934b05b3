export type Counter =
  | "Sleeps"
  | "Wakes"
  | "WakesOverdue"
  | "ActionsFailed"
  | "MalformedEvents"
  | "Sweeps"
  | "SleepingStopped"
  | "CircuitOpen"
  | "RequestsRefused"
  | "SpillsFailed"
  | "RegistrationsFailed"
  | "WakerTasksFailed"
  | "SelfWakes";

/** The handlers back this with Powertools; the product code needs no more of it. */
export interface Telemetry {
  info(message: string, fields?: Record<string, unknown>): void;
  warn(message: string, fields?: Record<string, unknown>): void;
  count(counter: Counter): void;
}
