import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import type { ReactNode } from "react";
import { type Webhook, WebhookEvent } from "../../wire/integrations.ts";
import { api } from "../data/client.ts";
import { queries } from "../data/queries.ts";
import { Callout } from "../ui/callout.tsx";
import { FormDialog, Opener } from "../ui/dialog.tsx";
import { Choice, Choices, TextField } from "../ui/field.tsx";
import { Listing, Row, Section } from "../ui/page.tsx";
import { RemoveButton } from "../ui/remove-button.tsx";
import { Time } from "../ui/time.tsx";
import { ShownOnce } from "./shown-once.tsx";

const EVENTS: Record<WebhookEvent, string> = {
  "interaction.requested": "An agent asks for an approval or an answer",
  "turn.ended": "A turn finishes, fails or is cancelled",
  "background.ended": "A sub-agent or a background command ends",
};

export function Webhooks(): ReactNode {
  const webhooks = useQuery(queries.webhooks);
  const dialog = (close: () => void): ReactNode => (
    <FormDialog
      title="Add a webhook"
      verb="Add"
      check={({ list }) => new Map(list("events").length === 0 ? [["events", "choose at least one."]] : [])}
      submit={({ text, list }) =>
        api.createWebhook({ url: text("url"), events: WebhookEvent.array().parse(list("events")) })
      }
      changes={queries.webhooks}
      result={({ secret }) => <ShownOnce what="the signing secret" secret={secret} onDone={close} />}
      onClose={close}
    >
      <TextField label="URL" name="url" type="url" placeholder="https://example.com/hooks/runhold" required />
      <Choices label="Events" name="events">
        {Object.entries(EVENTS).map(([event, meaning]) => (
          <Choice key={event} name="events" value={event} label={event} hint={meaning} defaultChecked />
        ))}
      </Choices>
    </FormDialog>
  );
  return (
    <Section
      title="Webhooks"
      about="Each delivery is signed as Standard Webhooks describes, and tried again if it fails."
      action={
        <Opener icon={Plus} opens={dialog}>
          Add webhook
        </Opener>
      }
    >
      <Listing
        query={webhooks}
        what="webhooks"
        advice="Add one to tell a chat or a script when a run needs you."
        row={(webhook) => <WebhookRow key={webhook.id} webhook={webhook} />}
      />
    </Section>
  );
}

function WebhookRow({ webhook: { id, url, events, lastFailure } }: { webhook: Webhook }): ReactNode {
  const problem = lastFailure && (
    <Callout tone="warning">
      A delivery failed <Time at={lastFailure.at} />: {lastFailure.message}
    </Callout>
  );
  return (
    <Row name={url} detail={events.join(", ")} problem={problem}>
      <RemoveButton name={new URL(url).host} remove={() => api.deleteWebhook({ id })} changes={queries.webhooks}>
        Nothing more is sent to {url}.
      </RemoveButton>
    </Row>
  );
}
