import * as z from "zod";
import { celRules } from "./cel.ts";
import { textLike } from "./fields.ts";

export const AGENT_KINDS = ["crawlers", "scanners", "monitors"] as const;
export type AgentKind = (typeof AGENT_KINDS)[number];

/** The hub may read only the log groups whose names start with this, so that it cannot read applications' logs. */
export const ACCESS_LOG_PREFIX = "/aws/vendedlogs/";

const EMPTY = "an entry would ignore everything. Give it a path, a userAgent or agents.";
const ANY_PATH = "^[*]*/?[*]+$";
const ONLY_WILDCARDS = "a path of only wildcards would ignore everything. Narrow it, or add a userAgent or agents.";
const ONLY_STARS = "^[*]+$";
const NO_WILDCARD = "* is no wildcard in a userAgent. Give text that the User-Agent contains, or remove the field.";

export const ignoreSchema = z
  .strictObject({
    path: textLike(
      /^[/*][!"$->@-~]{0,255}$/,
      "a path pattern",
      "Start with / or *, percent-encode it, and leave out the query.",
    )
      .meta({ maxLength: 256 })
      .optional()
      .describe(
        "The whole path as it is sent, without the query, such as `/.env*` or `*.php`. `*` stands for any characters, and nothing else is special.",
      ),
    userAgent: z.string().min(1).max(128).optional().describe("Text that the User-Agent contains, in any case."),
    agents: z
      .array(z.enum(AGENT_KINDS))
      .min(1)
      .max(AGENT_KINDS.length)
      .optional()
      .describe(
        "Bots that name themselves, from the `crawler-user-agents` list. These never match an HTTP library, a webhook, a cron service, a certificate authority or an assistant that fetches a page for a person. A monitor that is ignored sees 503 during a sleep, so list it in `probes` if it should see 200.",
      ),
  })
  .refine(({ path, userAgent, agents }) => path ?? userAgent ?? agents, EMPTY)
  .refine(({ path, userAgent, agents }) => userAgent ?? agents ?? !path?.match(ANY_PATH), {
    path: ["path"],
    message: ONLY_WILDCARDS,
  })
  .refine(({ userAgent }) => !userAgent?.match(ONLY_STARS), { path: ["userAgent"], message: NO_WILDCARD })
  .meta(
    celRules(
      { rule: "has(self.path) || has(self.userAgent) || has(self.agents)", message: EMPTY },
      {
        rule: `!has(self.path) || has(self.userAgent) || has(self.agents) || !self.path.matches('${ANY_PATH}')`,
        fieldPath: ".path",
        message: ONLY_WILDCARDS,
      },
      {
        rule: `!has(self.userAgent) || !self.userAgent.matches('${ONLY_STARS}')`,
        fieldPath: ".userAgent",
        message: NO_WILDCARD,
      },
    ),
  );

export type Ignore = z.output<typeof ignoreSchema>;
