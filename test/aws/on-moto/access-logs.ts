import {
  CreateDeliveryCommand,
  CreateLogGroupCommand,
  CreateLogStreamCommand,
  PutDeliveryDestinationCommand,
  PutDeliverySourceCommand,
  PutLogEventsCommand,
} from "@aws-sdk/client-cloudwatch-logs";
import { expect, test } from "vitest";
import { collect } from "../../../shared/api/collections.ts";
import { MINUTE } from "../../../shared/api/time.ts";
import { findAccessLogs, loggedRequests } from "../../../shared/aws/access-logs.ts";
import { MOTO_ACCOUNT } from "../../support/moto.ts";

const ELB = `arn:aws:elasticloadbalancing:us-east-1:${MOTO_ACCOUNT}`;

export function accessLogTests({ apis, owner }) {
  test("a load balancer's log group is found through its delivery, if the hub may read it", async () => {
    // moto knows no load balancer as a source, so its reply is given one.
    const balancer = (name) => `${ELB}:loadbalancer/app/${name}/1`;
    const logs = {
      async send(command) {
        const reply = await apis.logs.send(command);
        for (const source of reply.deliverySources ?? [])
          Object.assign(source, { logType: "ALB_ACCESS_LOGS", resourceArns: [balancer(source.name)] });
        return reply;
      },
    };
    for (const [name, group] of Object.entries({ edge: "/aws/vendedlogs/edge", other: "/private/other" })) {
      const resourceArn = `arn:aws:cloudfront::${MOTO_ACCOUNT}:distribution/${name}`;
      await owner.logs.send(new PutDeliverySourceCommand({ name, resourceArn, logType: "ACCESS_LOGS" }));
      const destinationResourceArn = `arn:aws:logs:us-east-1:${MOTO_ACCOUNT}:log-group:${group}:*`;
      const { deliveryDestination } = await owner.logs.send(
        new PutDeliveryDestinationCommand({ name, deliveryDestinationConfiguration: { destinationResourceArn } }),
      );
      await owner.logs.send(
        new CreateDeliveryCommand({ deliverySourceName: name, deliveryDestinationArn: deliveryDestination.arn }),
      );
    }
    expect(await findAccessLogs(logs, ["edge", "other", "none"].map(balancer))).toEqual(["/aws/vendedlogs/edge"]);
  });

  test("a group's counted requests are read once each, the newest minutes first", async () => {
    const now = Date.now();
    const stream = { logGroupName: "/aws/vendedlogs/read", logStreamName: "node" };
    await owner.logs.send(new CreateLogGroupCommand(stream));
    await owner.logs.send(new CreateLogStreamCommand(stream));
    const group = `${ELB}:targetgroup/web/0a1b2c`;
    const event = (ago, path, fields) => ({
      timestamp: now - ago * MINUTE,
      message: JSON.stringify({
        time: new Date(now - ago * MINUTE).toISOString(),
        request_line: `GET https://shop.example.test:443${path} HTTP/1.1`,
        target_port: "10.0.0.1:80",
        target_group_arn: group,
        ...fields,
      }),
    });
    const logEvents = [
      event(90, "/before"),
      event(30, "/older"),
      event(5, "/0a1b2c", { target_group_arn: `${ELB}:targetgroup/api/ffffff` }),
      event(4, "/no-target", { target_port: "-" }),
      event(2, "/newer"),
      event(2, "/newer"),
    ];
    await owner.logs.send(new PutLogEventsCommand({ ...stream, logEvents }));
    const search = { logGroups: [stream.logGroupName], groupArns: [group], from: now - 60 * MINUTE, now };
    expect((await collect(loggedRequests(apis.logs, search))).map(({ target }) => target)).toEqual([
      "/newer",
      "/older",
    ]);
  });
}
