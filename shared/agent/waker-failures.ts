import * as z from "zod";
import type { Telemetry } from "../api/telemetry.ts";

const detailSchema = z.object({
  eventName: z.string().optional(),
  reason: z.string().optional(),
  lastStatus: z.string().optional(),
  stopCode: z.string().optional(),
  stoppedReason: z.string().optional(),
});

function failureIn(detail: unknown): string | undefined {
  const { eventName, reason = "", lastStatus, stopCode = "", stoppedReason = "" } = detailSchema.parse(detail);
  if (eventName) return `${eventName} ${reason}`.trim();
  // A deployment, a scale-in and a failed health check all have the scheduler's stop code.
  const failed =
    ["TaskFailedToStart", "EssentialContainerExited"].includes(stopCode) || /health check/i.test(stoppedReason);
  return lastStatus === "STOPPED" && failed ? stoppedReason || stopCode : undefined;
}

/** Takes an ECS event about the waker. A waker that is stopped on purpose sends no metric either, so only these show a failure. */
export function noteWakerFailure(telemetry: Telemetry, detail: unknown): void {
  const cause = failureIn(detail);
  if (!cause) return;
  telemetry.warn("A task of the waker failed, or could not be started.", { cause });
  telemetry.count("WakerTasksFailed");
}
