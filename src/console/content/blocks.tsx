import { Paperclip } from "lucide-react";
import { type ReactNode, useDeferredValue, useState } from "react";
import * as z from "zod";
import { attachmentName } from "../../domain/attachment.ts";
import type { ContentBlock } from "../../wire/content.ts";
import { InView } from "../ui/in-view.tsx";
import { enhancement } from "../ui/on-demand.tsx";
import { Excerpt } from "./excerpt.tsx";
import { markdownParts } from "./markdown-parts.ts";
import { OutsideLink } from "./outside-link.tsx";
import "./content.css";

export const Markdown = enhancement(() => import("./markdown.tsx"));

/** Parsing more parts than this at once would stall the page, so the earlier ones wait until they are nearly in view. */
const PARTS_AT_ONCE = 10;

const Image = z.object({ mimeType: z.string().regex(/^image\/(png|jpeg|gif|webp)$/i), data: z.string() });
const Attachment = z
  .object({ name: z.string(), uri: z.string(), resource: z.object({ uri: z.string() }) })
  .partial()
  .catch({});

export function Prose({ text }: { text: string }): ReactNode {
  const parts = markdownParts(useDeferredValue(text));
  return parts.map((part, index) => <ProsePart key={index} text={part} waits={parts.length - index > PARTS_AT_ONCE} />);
}

function ProsePart({ text, waits }: { text: string; waits: boolean }): ReactNode {
  const [isWanted, setWanted] = useState(!waits);
  const plain = <pre className="plain">{text}</pre>;
  return isWanted ? <Markdown text={text} fallback={plain} /> : <InView onNear={() => setWanted(true)}>{plain}</InView>;
}

/** A block that is not text. An image is shown only from the bytes that came with it. */
export function Media({ block }: { block: ContentBlock }): ReactNode {
  const image = Image.safeParse(block).data;
  if (image) return <img className="picture" alt="Attachment" src={`data:${image.mimeType};base64,${image.data}`} />;
  const { name, resource, uri = resource?.uri } = Attachment.parse(block);
  return (
    <span className="attachment">
      <Paperclip />
      <OutsideLink href={uri}>{name ?? (uri ? attachmentName(uri) : block.type)}</OutsideLink>
    </span>
  );
}

/** What a person typed is shown as they typed it. */
export function Blocks({ blocks, verbatim }: { blocks: ContentBlock[]; verbatim?: boolean }): ReactNode {
  return blocks.map((block, index) => {
    const text = block.text ?? "";
    if (block.type !== "text") return <Media key={index} block={block} />;
    return verbatim ? (
      <Excerpt key={index} className="plain" text={text} length={4000} />
    ) : (
      <Prose key={index} text={text} />
    );
  });
}
