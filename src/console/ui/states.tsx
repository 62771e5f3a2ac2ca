/** What stands in for content that is loading, absent or failed. Each says what to do next. */

import type { UseQueryResult } from "@tanstack/react-query";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { messageOf } from "../../wire/errors.ts";

import { Button } from "./button.tsx";
import { Callout } from "./callout.tsx";

export function Spinner(): ReactNode {
  return <LoaderCircle className="spin" />;
}

export function Loading({ what }: { what: string }): ReactNode {
  return (
    <p className="loading" role="status">
      <Spinner /> Loading {what}…
    </p>
  );
}

export function Empty(props: { icon: LucideIcon; title: string; children: ReactNode; action?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <props.icon />
      <h2>{props.title}</h2>
      <p>{props.children}</p>
      {props.action}
    </div>
  );
}

/** The action of an `Empty` that leads to another screen. */
export function NextStep({ href, children }: { href: string; children: ReactNode }): ReactNode {
  return (
    <Link className="button" data-tone="primary" href={href}>
      {children}
    </Link>
  );
}

export function Problem({ error, retry }: { error: unknown; retry?: () => unknown }): ReactNode {
  if (!error) return null;

  return (
    <Callout tone="error" role="alert" action={retry && <Button onClick={() => retry()}>Try again</Button>}>
      {messageOf(error)}
    </Callout>
  );
}

interface LoadedProps<Data> {
  query: Pick<UseQueryResult<Data>, "data" | "error"> & { refetch(): unknown };
  what: string;
  children(data: Data): ReactNode;
}

/** What was loaded stays in view when a later fetch fails. */
export function Loaded<Data>({ query: { data, error, refetch }, what, children }: LoadedProps<Data>): ReactNode {
  return (
    <>
      <Problem error={error} retry={refetch} />
      {data === undefined ? !error && <Loading what={what} /> : children(data)}
    </>
  );
}
