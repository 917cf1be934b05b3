// Whether the waker can be a target in a service's own group, and how it must then behave.

import { elbName, TAGS } from "../../api/names.ts";
import type { TargetGroupView } from "../../api/observed.ts";
import { type Why, why } from "../../api/reasons.ts";
import type { GroupSettings, Protocol } from "../../api/route.ts";

const HTTP_KINDS: Record<string, Protocol["kind"]> = { GRPC: "grpc", HTTP2: "http2" };

export function settingsOf(group: TargetGroupView, proxyProtocol: boolean): GroupSettings {
  const { protocol = "HTTP", protocolVersion = "", healthCheck } = group;
  return {
    protocol: {
      kind: protocol.startsWith("HTTP") ? (HTTP_KINDS[protocolVersion] ?? "http1") : "tcp",
      tls: protocol === "HTTPS" || protocol === "TLS",
      proxyProtocol,
      healthCheck: healthCheck.protocol as Protocol["healthCheck"],
    },
    healthyStatus: healthCheck.status,
    checkIntervalMs: healthCheck.intervalMs,
  };
}

function obstacle(group: TargetGroupView, { protocol }: GroupSettings, fromAnywhere: boolean): string | undefined {
  if (group.targetType !== "ip") return "it takes instances, not addresses. Use awsvpc networking.";
  if (group.ipv6) return "it takes only IPv6 addresses. Use an IPv4 group.";
  if (!/^(HTTPS?|TCP|TLS)$/.test(group.protocol ?? "")) return `it carries ${group.protocol}, and the waker only TCP.`;
  if (group.healthCheck.port !== "traffic-port") return "its health check has a fixed port. Set that to traffic-port.";
  if (protocol.kind !== "tcp") return undefined;
  if (fromAnywhere)
    return "it keeps clients' addresses and its load balancer has no security group, so the waker could not tell them from intruders. Turn off preserve_client_ip.";
  if (protocol.healthCheck === "HTTPS") return "its HTTPS health check looks like a caller. Use TCP or HTTP.";
  return protocol.tls && protocol.proxyProtocol ? "it uses both TLS and the PROXY protocol. Use TCP." : undefined;
}

/** `fromAnywhere` if nothing shows a security group that a connection has come through the load balancer. */
export function whyCannotJoin(
  group: TargetGroupView,
  settings: GroupSettings,
  tags: Record<string, string>,
  fromAnywhere = false,
): Why | undefined {
  const cause = obstacle(group, settings, fromAnywhere);
  if (cause) return why("UnsupportedService", `The waker cannot join the target group ${elbName(group.arn)}: ${cause}`);
  if (tags[TAGS.join] !== undefined) return undefined;
  return why("TagMissing", `The target group ${group.arn} is not opted in. Tag it ${TAGS.join}=true.`);
}
