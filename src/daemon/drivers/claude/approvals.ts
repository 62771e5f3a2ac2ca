import type { DriverHost } from "../driver.ts";
import { allowForSession, allowOnce, askForm, askQuestions, rejectOnce } from "../questions.ts";
import type { RequestHandler } from "../rpc.ts";
import { Elicitation, PermissionRequest, QuestionsInput } from "./protocol.ts";
import type { ClaudeTranslator } from "./translator.ts";

const deny = (message: string): unknown => ({ behavior: "deny", message });

/** The SDK's callbacks. */
export function approvalHandlers(host: DriverHost, translator: ClaudeTranslator): Record<string, RequestHandler> {
  /** Claude Code asks its questions through a tool, and takes the answers as that tool's input. */
  async function answer(input: Record<string, unknown>, signal: AbortSignal, parent?: string): Promise<unknown> {
    const { questions } = QuestionsInput.parse(input);
    const given = await askQuestions(host, questions, signal, parent);
    if (!given) return deny("The user chose not to answer.");
    const answers = Object.fromEntries(questions.map(({ question }, index) => [question, given[index]?.join(", ")]));
    return { behavior: "allow", updatedInput: { ...input, answers } };
  }

  return {
    async canUseTool(params, signal) {
      const {
        toolUseID: id,
        agentID,
        name,
        input,
        suggestions,
        suppressAlwaysAllowRule,
      } = PermissionRequest.parse(params);
      const parent = translator.tasks.callOf(agentID);
      const call = translator.announce({ id, name, input }, parent);
      if (name === "AskUserQuestion") return answer(input, signal, parent);

      const rules = suggestions.filter(({ type }) => type === "addRules" && !suppressAlwaysAllowRule);
      const options = rules.length > 0 ? [allowOnce, allowForSession, rejectOnce] : [allowOnce, rejectOnce];
      const outcome = await host.askPermission(call, options, signal);
      const allow = { behavior: "allow", updatedInput: input };
      switch ("optionId" in outcome && outcome.optionId) {
        case allowOnce.optionId:
          return allow;
        case allowForSession.optionId:
          return { ...allow, updatedPermissions: rules.map((rule) => ({ ...rule, destination: "session" })) };
        default:
          return deny("The user did not allow this.");
      }
    },

    elicit: (params, signal) => askForm(host, Elicitation.parse(params), signal),
  };
}
