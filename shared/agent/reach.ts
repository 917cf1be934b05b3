import { describeError } from "../api/errors.ts";
import type { ReachCheck, ReachReply } from "../api/route.ts";
import { taskAddresses } from "../aws/task-addresses.ts";
import { originDestination } from "../waker/spill.ts";
import type { AgentContext } from "./context.ts";

const SAMPLE_SIZE = 5;

/** Answers the hub's question before a sleep by really connecting, from the waker's subnets and security groups. No request is sent. */
export async function answerReachCheck(
  { apis, tryConnecting }: AgentContext,
  { check }: ReachCheck,
): Promise<ReachReply> {
  const groups = check.groups.map(async ({ arn }) => {
    const sample = (await taskAddresses(apis, arn)).slice(0, SAMPLE_SIZE);
    const errors = await Promise.all(sample.map((target) => tryConnecting({ ...target, tls: undefined })));
    return [arn, sample.length === 0 ? "no target is healthy" : errors.find(Boolean)] as const;
  });
  const origins = check.origins.map(
    async (each) => [each.origin, await tryConnecting(originDestination(each))] as const,
  );
  return Promise.all([...groups, ...origins]).then(
    (results) => ({
      unreachable: Object.fromEntries(results.flatMap(([what, error]) => (error ? [[what, error]] : []))),
    }),
    (error: unknown) => ({ unreachable: {}, inconclusive: describeError(error) }),
  );
}
