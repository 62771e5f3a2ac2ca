import { type ComponentProps, type ReactNode, useState } from "react";
import { plural } from "../../domain/plural.ts";
import { Button } from "../ui/button.tsx";

/** Long text shows its two ends until it is asked for whole. */
export function Excerpt({ text, length, ...pre }: { text: string; length: number } & ComponentProps<"pre">): ReactNode {
  const [isWhole, setWhole] = useState(false);
  if (isWhole || text.length <= length * 1.5) return <pre {...pre}>{text}</pre>;
  const head = text.slice(0, length / 4).replace(/\n.{0,200}$/, "");
  const tail = text.slice((-length * 3) / 4).replace(/^.{0,200}\n/, "");
  return (
    <pre {...pre}>
      {head}
      <span className="elision">
        <Button onClick={() => setWhole(true)}>
          Show {plural(text.length - head.length - tail.length, "more character")}
        </Button>
      </span>
      {tail}
    </pre>
  );
}
