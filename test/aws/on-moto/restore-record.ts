import { PutParameterCommand } from "@aws-sdk/client-ssm";
import { expect, test } from "vitest";
import { restoreRecordFrom } from "../../../shared/api/format-1-tags.ts";
import { parameterName, parameterValue } from "../../../shared/api/restore-record.ts";
import {
  deleteRestoreParameters,
  listRestoreParameters,
  putRestoreParameter,
  readRestoreParameters,
  serviceParametersIn,
} from "../../../shared/aws/restore-parameters.ts";

const suspended = { scaleIn: true, scaleOut: false, scheduled: true };
const saved = { desiredCount: 3, scaling: { min: 2, suspended }, hosts: {} };
const minimum = { from: 2, to: 5, via: [4] };

export function restoreRecordTests({ apis, owner }) {
  const put = (name, part, value) =>
    putRestoreParameter(apis.ssm, parameterName(name, part), parameterValue("shop/web", part, value));
  const read = async (name) => restoreRecordFrom(await readRestoreParameters(apis.ssm, name), []);

  test("each part is written, replaced and deleted apart from the other, and may be deleted twice", async () => {
    const web = { cluster: "Apps_1", service: "web-2" };
    expect(await read(web)).toEqual({});
    await put(web, "saved", { desiredCount: 9, hosts: { pool: 2 } });
    await put(web, "minimum", minimum);
    await put(web, "saved", saved);
    expect(await read(web)).toEqual({ saved, minimum });
    expect(await read({ ...web, service: "web" })).toEqual({});

    await deleteRestoreParameters(apis.ssm, [parameterName(web, "saved")]);
    await deleteRestoreParameters(apis.ssm, [parameterName(web, "saved")]);
    expect(await read(web)).toEqual({ minimum });
  });

  test("the listing has every page, names a damaged parameter, and leaves out what is not ebb's", async () => {
    const services = Array.from({ length: 12 }, (_, index) => ({ cluster: "many", service: `s${index}` }));
    for (const service of services) await put(service, "saved", saved);
    const damaged = { cluster: "many", service: "damaged" };
    for (const Name of [parameterName(damaged, "saved"), "/ebb/restore/ecs/many/note", "/ebb/other/many/web/saved"])
      await owner.ssm.send(new PutParameterCommand({ Name, Value: "three", Type: "String" }));

    const listed = serviceParametersIn(await listRestoreParameters(apis.ssm)).filter(
      ({ cluster }) => cluster === "many",
    );
    const whole = services.map((each) => ({ ...each, name: parameterName(each, "saved"), claim: "shop/web", saved }));
    expect(new Set(listed)).toEqual(new Set([...whole, { ...damaged, name: parameterName(damaged, "saved") }]));
  });
}
