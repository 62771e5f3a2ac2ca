import type { UseQueryResult } from "@tanstack/react-query";
import { type ReactNode, useLayoutEffect, useRef } from "react";
import { Loaded } from "./states.tsx";

interface PageProps {
  title: string;
  actions?: ReactNode;
  /** Stays in place under the heading. */
  toolbar?: ReactNode;
  wide?: boolean;
  children: ReactNode;
}

/** How far each page was scrolled, by its address. */
const scrollTops = new Map<string, number>();
const address = (): string => location.pathname + location.search;

export function Page({ title, actions, toolbar, wide, children }: PageProps): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => void scroller.current?.scrollTo(0, scrollTops.get(address()) ?? 0), []);
  // The place is read as the page leaves its address. A scroll event comes a frame late, which may be after that.
  useLayoutEffect(() => {
    const [view, shownAt] = [scroller.current, address()];
    return () => void scrollTops.set(shownAt, view?.scrollTop ?? 0);
  });
  return (
    <>
      <title>{`${title} · Runhold`}</title>
      <header className="page-header">
        <h1>{title}</h1>
        {actions}
      </header>
      {toolbar}
      <div ref={scroller} className="scroller">
        <div className={wide ? undefined : "column stack"}>{children}</div>
      </div>
    </>
  );
}

export function Section(props: {
  title: string;
  about?: ReactNode;
  action?: ReactNode;
  children?: ReactNode;
}): ReactNode {
  return (
    <section className="section" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.action}
      </header>
      {props.about && <p className="muted">{props.about}</p>}
      {props.children}
    </section>
  );
}

/** A bordered list of `Row`s. */
export function Rows({ children }: { children: ReactNode }): ReactNode {
  return <ul className="card rows">{children}</ul>;
}

interface ListingProps<Item> {
  query: UseQueryResult<Item[]>;
  what: string;
  /** What to do when there are none. */
  advice: string;
  row(item: Item): ReactNode;
}

export function Listing<Item>({ query, what, advice, row }: ListingProps<Item>): ReactNode {
  const none = <p className="placeholder">{`No ${what} yet. ${advice}`}</p>;
  return (
    <Loaded query={query} what={what}>
      {(items) => (items.length > 0 ? <Rows>{items.map(row)}</Rows> : none)}
    </Loaded>
  );
}

interface RowProps {
  name: ReactNode;
  detail?: ReactNode;
  problem?: ReactNode;
  /** Its buttons. */
  children?: ReactNode;
}

export function Row({ name, detail, problem, children }: RowProps): ReactNode {
  return (
    <li>
      <div className="row-text">
        <div className="row-name">{name}</div>
        {detail && <small>{detail}</small>}
      </div>
      {children}
      {problem}
    </li>
  );
}
