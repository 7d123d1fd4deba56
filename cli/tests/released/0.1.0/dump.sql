--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: keep_log(); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.keep_log() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF TG_OP = 'DELETE' AND current_setting('outcry.archiving', true) = 'on' THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;


--
-- Name: refuse(text); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.refuse(cause text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'OC001', MESSAGE = cause;
END $$;


--
-- Name: list_order; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.list_order
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: sales; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.sales (
    version bigint NOT NULL,
    stock bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    no bigint DEFAULT nextval('public.list_order'::regclass) NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    seller text NOT NULL COLLATE pg_catalog."C",
    title text NOT NULL,
    currency text NOT NULL,
    price bigint NOT NULL,
    initial_stock bigint NOT NULL,
    per_buyer bigint NOT NULL,
    hold_seconds integer NOT NULL,
    charge boolean NOT NULL,
    starts_at timestamp with time zone,
    ends_at timestamp with time zone NOT NULL,
    CONSTRAINT sales_check CHECK (((stock >= 0) AND (stock <= initial_stock)))
)
WITH (fillfactor='50');


--
-- Name: take_units(text, text, bigint); Type: FUNCTION; Schema: public; Owner: -
--

CREATE FUNCTION public.take_units(wanted_sale text, taker text, units bigint) RETURNS SETOF public.sales
    LANGUAGE plpgsql
    AS $$
DECLARE
    sale sales;
BEGIN
    SELECT * INTO STRICT sale FROM sales WHERE id = wanted_sale FOR UPDATE;
    IF EXISTS (SELECT FROM blocks WHERE buyer = taker AND seller IN ('', sale.seller)) THEN
        PERFORM refuse('blocked');
    ELSIF sale.status NOT IN ('scheduled', 'open')
        OR NOT tstzrange(sale.starts_at, sale.ends_at) @> clock_timestamp() THEN
        PERFORM refuse('sale_not_live');
    ELSIF sale.per_buyer < (
        SELECT sum(quantity) FILTER (WHERE sale_id = sale.id AND status NOT IN ('declined', 'expired', 'cancelled'))
        FROM orders WHERE buyer = taker
    ) THEN
        PERFORM refuse('buyer_limit');
    ELSIF sale.stock < units THEN
        PERFORM refuse('sold_out');
    END IF;
    RETURN QUERY UPDATE sales SET stock = stock - units, version = version + 1, status = 'open'
        WHERE id = wanted_sale RETURNING *;
END $$;


--
-- Name: auctions; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.auctions (
    version bigint NOT NULL,
    price bigint NOT NULL,
    maximum bigint,
    bid_count bigint DEFAULT 0 NOT NULL,
    bidder_count integer DEFAULT 0 NOT NULL,
    leader_alias integer,
    leader text COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    ends_at timestamp with time zone NOT NULL,
    latest_end timestamp with time zone NOT NULL,
    history_from bigint DEFAULT 0 NOT NULL,
    no bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    seller text NOT NULL COLLATE pg_catalog."C",
    group_id text COLLATE pg_catalog."C",
    currency text NOT NULL,
    starting_price bigint NOT NULL,
    reserve_price bigint,
    increment bigint[] NOT NULL,
    bidding text NOT NULL,
    on_grid boolean NOT NULL,
    charge boolean NOT NULL,
    window_seconds integer NOT NULL,
    extend_seconds integer NOT NULL,
    cap_seconds integer NOT NULL,
    starts_at timestamp with time zone,
    listed_end timestamp with time zone NOT NULL,
    title text NOT NULL,
    metadata text
)
WITH (fillfactor='70', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='20000');


--
-- Name: log_entries; Type: SEQUENCE; Schema: public; Owner: -
--

CREATE SEQUENCE public.log_entries
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: audit_log; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.audit_log (
    entry bigint DEFAULT nextval('public.log_entries'::regclass) NOT NULL,
    at timestamp with time zone NOT NULL,
    type text NOT NULL COLLATE pg_catalog."C",
    item text COLLATE pg_catalog."C",
    actor text,
    data text NOT NULL
);


--
-- Name: bidders; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.bidders (
    alias integer NOT NULL,
    auction_id text NOT NULL COLLATE pg_catalog."C",
    buyer text NOT NULL COLLATE pg_catalog."C"
);


--
-- Name: bids; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.bids (
    entry bigint DEFAULT nextval('public.log_entries'::regclass) NOT NULL,
    id bigint NOT NULL,
    version bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    maximum bigint NOT NULL,
    price bigint NOT NULL,
    rival_amount bigint,
    extended_to timestamp with time zone,
    alias integer NOT NULL,
    rival_alias integer,
    replayed boolean NOT NULL,
    effect text NOT NULL,
    auction_id text NOT NULL COLLATE pg_catalog."C",
    buyer text NOT NULL COLLATE pg_catalog."C",
    rival text COLLATE pg_catalog."C"
);


--
-- Name: blocks; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.blocks (
    no bigint DEFAULT nextval('public.list_order'::regclass) NOT NULL,
    buyer text NOT NULL COLLATE pg_catalog."C",
    seller text NOT NULL COLLATE pg_catalog."C",
    reason text,
    at timestamp with time zone NOT NULL
);


--
-- Name: idempotency_keys; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.idempotency_keys (
    fingerprint bigint NOT NULL,
    keep_until timestamp with time zone NOT NULL,
    status integer NOT NULL,
    key bytea NOT NULL,
    item_id text COLLATE pg_catalog."C",
    body text NOT NULL
);


--
-- Name: installation; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.installation (
    single boolean DEFAULT true NOT NULL,
    id text DEFAULT (gen_random_uuid())::text NOT NULL,
    heartbeat_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    first_version bigint DEFAULT 1 NOT NULL,
    CONSTRAINT installation_single_check CHECK (single)
)
WITH (fillfactor='10');


--
-- Name: orders; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.orders (
    no bigint DEFAULT nextval('public.list_order'::regclass) NOT NULL,
    version bigint NOT NULL,
    amount bigint NOT NULL,
    quantity bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    hold_until timestamp with time zone,
    due_at timestamp with time zone,
    attempt integer DEFAULT 0 NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    auction_id text COLLATE pg_catalog."C",
    sale_id text COLLATE pg_catalog."C",
    group_id text COLLATE pg_catalog."C",
    seller text NOT NULL COLLATE pg_catalog."C",
    buyer text NOT NULL COLLATE pg_catalog."C",
    currency text NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    reason text,
    payment_intent text
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='20000');


--
-- Name: outbox; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.outbox (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    auctions text[] NOT NULL,
    sales text[] NOT NULL,
    orders text[] NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000', vacuum_truncate='false');


--
-- Name: outbox_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: outcry_migrations; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.outcry_migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: payment_methods; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.payment_methods (
    buyer text NOT NULL COLLATE pg_catalog."C",
    customer text NOT NULL,
    payment_method text NOT NULL
);


--
-- Name: webhook_deliveries; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhook_deliveries (
    id bigint NOT NULL,
    due_at timestamp(3) with time zone DEFAULT clock_timestamp() NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    endpoint_id text NOT NULL COLLATE pg_catalog."C",
    status text DEFAULT 'pending'::text NOT NULL COLLATE pg_catalog."C",
    last_error text,
    payload text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='20000');


--
-- Name: webhook_deliveries_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.webhook_deliveries ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.webhook_deliveries_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: webhook_endpoints; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhook_endpoints (
    id text NOT NULL COLLATE pg_catalog."C",
    url text NOT NULL,
    secret text NOT NULL,
    events text[] NOT NULL,
    created_at timestamp with time zone NOT NULL
);


--
-- Name: webhook_outbox; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.webhook_outbox (
    id bigint NOT NULL,
    types text[] NOT NULL,
    payloads text[] NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000', vacuum_truncate='false');


--
-- Name: webhook_outbox_id_seq; Type: SEQUENCE; Schema: public; Owner: -
--

ALTER TABLE public.webhook_outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.webhook_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Data for Name: auctions; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.auctions (version, price, maximum, bid_count, bidder_count, leader_alias, leader, status, ends_at, latest_end, history_from, no, id, seller, group_id, currency, starting_price, reserve_price, increment, bidding, on_grid, charge, window_seconds, extend_seconds, cap_seconds, starts_at, listed_end, title, metadata) FROM stdin;
1	100	\N	0	0	\N	\N	scheduled	2099-01-01 00:00:00+00	2099-01-02 00:00:00+00	0	2	scheduled	staff	winter	USD	100	\N	{0,10}	maximum	f	t	120	120	86400	2098-01-01 00:00:00+00	2099-01-01 00:00:00+00	Longcase clock, “Zürich”	{"room":2}
2	100	\N	0	0	\N	\N	cancelled	2099-01-01 00:00:00+00	2099-01-02 00:00:00+00	0	4	cancelled	staff	winter	USD	100	\N	{0,10}	maximum	f	t	0	120	86400	\N	2099-01-01 00:00:00+00	Longcase clock, “Zürich”	{"room":2}
3	410	900	2	2	1	ada	open	2099-01-01 00:00:00+00	2099-01-02 00:00:00+00	0	3	open	staff	winter	USD	100	300	{0,10}	maximum	f	t	120	120	86400	\N	2099-01-01 00:00:00+00	Longcase clock, “Zürich”	{"room":2}
8	185	700	2	3	2	ada	sold	2027-01-02 11:20:39.125+00	2027-01-03 11:20:39.125+00	5	5	sold	staff	winter	USD	100	\N	{0,5,150,25}	maximum	f	t	0	120	86400	\N	2027-01-02 11:20:39.125+00	Longcase clock, “Zürich”	{"room":2}
3	100	100	1	1	1	ben	sold	2027-01-02 11:20:39.125+00	2027-01-03 11:20:39.125+00	0	6	declined	staff	winter	USD	100	\N	{0,10}	flat	t	t	0	120	86400	\N	2027-01-02 11:20:39.125+00	Longcase clock, “Zürich”	{"room":2}
3	100	100	1	1	1	ada	sold	2027-01-02 11:20:39.125+00	2027-01-03 11:20:39.125+00	0	7	uncharged	staff	winter	JPY	100	\N	{0,10}	maximum	f	f	0	120	86400	\N	2027-01-02 11:20:39.125+00	Longcase clock, “Zürich”	{"room":2}
3	100	200	1	1	1	ada	reserve_not_met	2027-01-02 11:20:39.125+00	2027-01-03 11:20:39.125+00	0	8	reserve-not-met	staff	winter	USD	100	5000	{0,10}	maximum	f	t	0	120	86400	\N	2027-01-02 11:20:39.125+00	Longcase clock, “Zürich”	{"room":2}
2	100	\N	0	0	\N	\N	no_bids	2027-01-02 11:20:39.125+00	2027-01-03 11:20:39.125+00	0	9	no-bids	staff	winter	USD	100	\N	{0,10}	maximum	f	t	0	120	86400	\N	2027-01-02 11:20:39.125+00	Longcase clock, “Zürich”	{"room":2}
\.


--
-- Data for Name: audit_log; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.audit_log (entry, at, type, item, actor, data) FROM stdin;
1	2027-01-02 11:20:29.014+00	webhook.created	\N	staff	{"webhook":"8ow1kbO1CBv757jgWbEk"}
2	2027-01-02 11:20:29.054+00	buyer.payment_method_stored	\N	staff	{"buyer":"ada"}
3	2027-01-02 11:20:29.085+00	buyer.payment_method_stored	\N	staff	{"buyer":"ben"}
4	2027-01-02 11:20:29.104+00	buyer.blocked	\N	staff	{"buyer":"mallory","reason":"Never pays","seller":null}
5	2027-01-02 11:20:29.128+00	auction.created	auction scheduled	staff	{"auction":"scheduled","version":1,"group":"winter","seller":"staff"}
6	2027-01-02 11:20:29.158+00	auction.created	auction open	staff	{"auction":"open","version":1,"group":"winter","seller":"staff"}
7	2027-01-02 11:20:29.222+00	auction.created	auction cancelled	staff	{"auction":"cancelled","version":1,"group":"winter","seller":"staff"}
8	2027-01-02 11:20:29.263+00	auction.created	auction sold	staff	{"auction":"sold","version":1,"group":"winter","seller":"staff"}
9	2027-01-02 11:20:29.293+00	auction.created	auction declined	staff	{"auction":"declined","version":1,"group":"winter","seller":"staff"}
10	2027-01-02 11:20:29.326+00	auction.created	auction uncharged	staff	{"auction":"uncharged","version":1,"group":"winter","seller":"staff"}
11	2027-01-02 11:20:29.359+00	auction.created	auction reserve-not-met	staff	{"auction":"reserve-not-met","version":1,"group":"winter","seller":"staff"}
12	2027-01-02 11:20:29.383+00	auction.created	auction no-bids	staff	{"auction":"no-bids","version":1,"group":"winter","seller":"staff"}
13	2027-01-02 11:20:29.421+00	auction.cancelled	auction cancelled	staff	{"auction":"cancelled","version":2,"reason":"Withdrawn"}
14	2027-01-02 11:20:29.444+00	sale.created	sale scheduled	staff	{"sale":"scheduled","seller":"staff","stock":5}
15	2027-01-02 11:20:29.493+00	sale.created	sale open	staff	{"sale":"open","seller":"staff","stock":5}
16	2027-01-02 11:20:29.529+00	sale.created	sale cancelled	staff	{"sale":"cancelled","seller":"staff","stock":5}
17	2027-01-02 11:20:29.543+00	sale.created	sale ended	staff	{"sale":"ended","seller":"staff","stock":5}
18	2027-01-02 11:20:29.552+00	sale.cancelled	sale cancelled	staff	{"reason":"Withdrawn","sale":"cancelled"}
30	2027-01-02 11:20:29.959+00	bid.voided	auction sold	staff	{"auction":"sold","version":7,"alias":"bidder-3","bid":"bid_e64e0017012040fd","buyer":"chloe","leader":"ada","price":185,"reason":"Two noughts too many"}
31	2027-01-02 11:20:29.995+00	order.updated	sale open	\N	{"id":"ord_p8z38n7JiwiMJivLobgWHg","version":1,"sale":"open","buyer":"ada","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"pending","created_at":"2027-01-02T11:20:29.995Z","hold_until":"2027-01-02T11:30:29.995Z"}
32	2027-01-02 11:20:30.108+00	order.updated	sale open	\N	{"id":"ord_evLcoNLoTmn4H4MaAGP9hA","version":1,"sale":"open","buyer":"ben","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"pending","created_at":"2027-01-02T11:20:30.108Z","hold_until":"2027-01-02T11:30:30.108Z"}
33	2027-01-02 11:20:30.141+00	order.updated	sale ended	\N	{"id":"ord_yqjWVy3H60AU3j0ZNdgBrw","version":1,"sale":"ended","buyer":"ada","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"pending","created_at":"2027-01-02T11:20:30.141Z","hold_until":"2027-01-02T11:30:30.141Z"}
34	2027-01-02 11:20:30.222+00	order.updated	sale open	\N	{"id":"ord_p8z38n7JiwiMJivLobgWHg","version":2,"sale":"open","buyer":"ada","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"confirmed","payment_intent":"pi_r4DjZqfbG5J5KaSIY5Cq","created_at":"2027-01-02T11:20:29.995Z","hold_until":"2027-01-02T11:30:29.995Z"}
35	2027-01-02 11:20:30.311+00	order.updated	sale open	\N	{"id":"ord_evLcoNLoTmn4H4MaAGP9hA","version":2,"sale":"open","buyer":"ben","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"declined","reason":"generic_decline","payment_intent":"pi_jPaT97wd04iTdp9mFAoK","created_at":"2027-01-02T11:20:30.108Z","hold_until":"2027-01-02T11:30:30.108Z"}
36	2027-01-02 11:20:30.681+00	order.updated	sale ended	\N	{"id":"ord_yqjWVy3H60AU3j0ZNdgBrw","version":2,"sale":"ended","buyer":"ada","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"confirmed","payment_intent":"pi_8RZoi8Bduy04KmBSuWgC","created_at":"2027-01-02T11:20:30.141Z","hold_until":"2027-01-02T11:30:30.141Z"}
37	2027-01-02 11:20:40.237+00	auction.closed	auction sold	\N	{"auction":"sold","version":8,"currency":"USD","group":"winter","order":"ord_BmY0NI68G5jIP2vY2krSPQ","price":185,"seller":"staff","status":"sold","winner":"ada"}
38	2027-01-02 11:20:40.237+00	order.updated	auction sold	\N	{"id":"ord_BmY0NI68G5jIP2vY2krSPQ","version":1,"auction":"sold","group":"winter","buyer":"ada","seller":"staff","amount":185,"currency":"USD","quantity":1,"status":"pending","created_at":"2027-01-02T11:20:40.237Z"}
39	2027-01-02 11:20:40.237+00	auction.closed	auction declined	\N	{"auction":"declined","version":3,"currency":"USD","group":"winter","order":"ord_WsJsvsx10ULxsdxnLie6Ng","price":100,"seller":"staff","status":"sold","winner":"ben"}
40	2027-01-02 11:20:40.237+00	order.updated	auction declined	\N	{"id":"ord_WsJsvsx10ULxsdxnLie6Ng","version":1,"auction":"declined","group":"winter","buyer":"ben","seller":"staff","amount":100,"currency":"USD","quantity":1,"status":"pending","created_at":"2027-01-02T11:20:40.237Z"}
41	2027-01-02 11:20:40.237+00	auction.closed	auction uncharged	\N	{"auction":"uncharged","version":3,"currency":"JPY","group":"winter","order":"ord_294CMwYZJuDtcEf9O6VgnA","price":100,"seller":"staff","status":"sold","winner":"ada"}
42	2027-01-02 11:20:40.237+00	order.updated	auction uncharged	\N	{"id":"ord_294CMwYZJuDtcEf9O6VgnA","version":1,"auction":"uncharged","group":"winter","buyer":"ada","seller":"staff","amount":100,"currency":"JPY","quantity":1,"status":"awaiting_payment","reason":"charge_off","created_at":"2027-01-02T11:20:40.237Z"}
43	2027-01-02 11:20:40.237+00	auction.closed	auction reserve-not-met	\N	{"auction":"reserve-not-met","version":3,"currency":"USD","group":"winter","order":null,"price":100,"seller":"staff","status":"reserve_not_met","winner":null}
44	2027-01-02 11:20:40.237+00	auction.closed	auction no-bids	\N	{"auction":"no-bids","version":2,"currency":"USD","group":"winter","order":null,"price":100,"seller":"staff","status":"no_bids","winner":null}
45	2027-01-02 11:20:40.536+00	order.updated	auction declined	\N	{"id":"ord_WsJsvsx10ULxsdxnLie6Ng","version":2,"auction":"declined","group":"winter","buyer":"ben","seller":"staff","amount":100,"currency":"USD","quantity":1,"status":"declined","reason":"generic_decline","payment_intent":"pi_6iVwBsGltiwQOaFBLrTp","created_at":"2027-01-02T11:20:40.237Z"}
46	2027-01-02 11:20:40.694+00	order.updated	auction sold	\N	{"id":"ord_BmY0NI68G5jIP2vY2krSPQ","version":2,"auction":"sold","group":"winter","buyer":"ada","seller":"staff","amount":185,"currency":"USD","quantity":1,"status":"confirmed","payment_intent":"pi_jshFow31l7wSG9h0wDVD","created_at":"2027-01-02T11:20:40.237Z"}
\.


--
-- Data for Name: bidders; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.bidders (alias, auction_id, buyer) FROM stdin;
1	open	ada
2	open	ben
1	sold	ben
2	sold	ada
1	declined	ben
1	uncharged	ada
1	reserve-not-met	ada
3	sold	chloe
\.


--
-- Data for Name: bids; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.bids (entry, id, version, at, maximum, price, rival_amount, extended_to, alias, rival_alias, replayed, effect, auction_id, buyer, rival) FROM stdin;
19	-6321321470707180034	2	2027-01-02 11:20:29.799+00	500	300	\N	\N	1	\N	f	led	open	ada	\N
20	8616213983013345232	3	2027-01-02 11:20:29.835+00	400	410	\N	\N	2	1	f	outbid	open	ben	ada
21	-6082982034694331685	3	2027-01-02 11:20:29.847+00	900	410	\N	\N	1	\N	f	silent	open	ada	\N
22	2514654122650330519	2	2027-01-02 11:20:29.86+00	160	100	\N	\N	1	\N	f	led	sold	ben	\N
23	-2429719047653514170	3	2027-01-02 11:20:29.876+00	700	185	160	\N	2	1	f	led	sold	ada	ben
24	2473821710078010655	2	2027-01-02 11:20:29.884+00	100	100	\N	\N	1	\N	f	led	declined	ben	\N
25	3917150729248021942	2	2027-01-02 11:20:29.895+00	100	100	\N	\N	1	\N	f	led	uncharged	ada	\N
26	3398182720467720559	2	2027-01-02 11:20:29.911+00	200	100	\N	\N	1	\N	f	led	reserve-not-met	ada	\N
27	-1851542297999556355	4	2027-01-02 11:20:29.931+00	70000	725	700	\N	3	2	f	led	sold	chloe	ada
28	2514654122650330519	6	2027-01-02 11:20:29.86+00	160	100	\N	\N	1	\N	t	led	sold	ben	\N
29	-2429719047653514170	7	2027-01-02 11:20:29.876+00	700	185	160	\N	2	1	t	led	sold	ada	ben
\.


--
-- Data for Name: blocks; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.blocks (no, buyer, seller, reason, at) FROM stdin;
1	mallory		Never pays	2027-01-02 11:20:29.1+00
\.


--
-- Data for Name: idempotency_keys; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.idempotency_keys (fingerprint, keep_until, status, key, item_id, body) FROM stdin;
4354396036201537626	2027-01-03 11:20:29.796462+00	201	\\xa93e276abe030d4da1f989466b06f97e	open	{"outcome":"leading","alias":"bidder-1","auction":{"type":"auction","id":"open","version":2,"status":"open","currency":"USD","price":300,"minimum_bid":310,"bid_count":1,"leader":"bidder-1","reserve":"met","ends_at":"2099-01-01T00:00:00.000Z"}}
5101357843514439568	2027-01-03 11:20:29.835207+00	201	\\x938f57648b2e316faa73a05becfa0c8f	open	{"outcome":"outbid","alias":"bidder-2","auction":{"type":"auction","id":"open","version":3,"status":"open","currency":"USD","price":410,"minimum_bid":420,"bid_count":2,"leader":"bidder-1","reserve":"met","ends_at":"2099-01-01T00:00:00.000Z"}}
3438080892904050314	2027-01-03 11:20:29.847387+00	201	\\xe5a96a37b0eff8848fdfabeee00253b6	open	{"outcome":"leading","alias":"bidder-1","auction":{"type":"auction","id":"open","version":3,"status":"open","currency":"USD","price":410,"minimum_bid":420,"bid_count":2,"leader":"bidder-1","reserve":"met","ends_at":"2099-01-01T00:00:00.000Z"}}
1002510614535463517	2027-01-03 11:20:29.860033+00	201	\\xcf2ee81969a246832b903a98d5fdeb94	sold	{"outcome":"leading","alias":"bidder-1","auction":{"type":"auction","id":"sold","version":2,"status":"open","currency":"USD","price":100,"minimum_bid":105,"bid_count":1,"leader":"bidder-1","reserve":"none","ends_at":"2027-01-02T11:20:39.125Z"}}
4178665771466468949	2027-01-03 11:20:29.875839+00	201	\\xe601b54978a8853dc807732e0e1caf45	sold	{"outcome":"leading","alias":"bidder-2","auction":{"type":"auction","id":"sold","version":3,"status":"open","currency":"USD","price":185,"minimum_bid":210,"bid_count":2,"leader":"bidder-2","reserve":"none","ends_at":"2027-01-02T11:20:39.125Z"}}
-125253642642909661	2027-01-03 11:20:29.884192+00	201	\\xc96ddd8eed8044301f4a3cf641ba0799	declined	{"outcome":"leading","alias":"bidder-1","auction":{"type":"auction","id":"declined","version":2,"status":"open","currency":"USD","price":100,"minimum_bid":110,"bid_count":1,"leader":"bidder-1","reserve":"none","ends_at":"2027-01-02T11:20:39.125Z"}}
8440217622451715881	2027-01-03 11:20:29.894935+00	201	\\xe1a5bfe7c8ae53e655bea79f69362552	uncharged	{"outcome":"leading","alias":"bidder-1","auction":{"type":"auction","id":"uncharged","version":2,"status":"open","currency":"JPY","price":100,"minimum_bid":110,"bid_count":1,"leader":"bidder-1","reserve":"none","ends_at":"2027-01-02T11:20:39.125Z"}}
-2599573099388916075	2027-01-03 11:20:29.911086+00	201	\\x2b2703a21be37cb037e69cabedeebaeb	reserve-not-met	{"outcome":"leading","alias":"bidder-1","auction":{"type":"auction","id":"reserve-not-met","version":2,"status":"open","currency":"USD","price":100,"minimum_bid":110,"bid_count":1,"leader":"bidder-1","reserve":"not_met","ends_at":"2027-01-02T11:20:39.125Z"}}
6612986027803785341	2027-01-03 11:20:29.93075+00	201	\\xcd4298ec7d832218db50ed737a57ead4	sold	{"outcome":"leading","alias":"bidder-3","auction":{"type":"auction","id":"sold","version":4,"status":"open","currency":"USD","price":725,"minimum_bid":750,"bid_count":3,"leader":"bidder-3","reserve":"none","ends_at":"2027-01-02T11:20:39.125Z"}}
-4798577050562507703	2027-01-03 11:20:30.088257+00	202	\\x081b84a528f20516ad5a04b0d55ea939	open	{"id":"ord_p8z38n7JiwiMJivLobgWHg","version":1,"sale":"open","buyer":"ada","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"pending","created_at":"2027-01-02T11:20:29.995Z","hold_until":"2027-01-02T11:30:29.995Z"}
-4798577050562507703	2027-01-03 11:20:30.146759+00	202	\\x85010ef32e54c0439a297924b361b7e1	open	{"id":"ord_evLcoNLoTmn4H4MaAGP9hA","version":1,"sale":"open","buyer":"ben","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"pending","created_at":"2027-01-02T11:20:30.108Z","hold_until":"2027-01-02T11:30:30.108Z"}
2280484810598470186	2027-01-03 11:20:30.233008+00	202	\\x9e4417aa5751628282e3bed8c7805074	ended	{"id":"ord_yqjWVy3H60AU3j0ZNdgBrw","version":1,"sale":"ended","buyer":"ada","seller":"staff","amount":2500,"currency":"EUR","quantity":1,"status":"pending","created_at":"2027-01-02T11:20:30.141Z","hold_until":"2027-01-02T11:30:30.141Z"}
\.


--
-- Data for Name: installation; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.installation (single, id, heartbeat_at, first_version) FROM stdin;
t	6541d447-a328-4253-9b5f-3a4460aa1094	2027-01-02 11:20:41.727806+00	1
\.


--
-- Data for Name: orders; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.orders (no, version, amount, quantity, created_at, hold_until, due_at, attempt, id, auction_id, sale_id, group_id, seller, buyer, currency, status, reason, payment_intent) FROM stdin;
14	2	2500	1	2027-01-02 11:20:29.995+00	2027-01-02 11:30:29.995+00	\N	1	ord_p8z38n7JiwiMJivLobgWHg	\N	open	\N	staff	ada	EUR	confirmed	\N	pi_r4DjZqfbG5J5KaSIY5Cq
15	2	2500	1	2027-01-02 11:20:30.108+00	2027-01-02 11:30:30.108+00	\N	1	ord_evLcoNLoTmn4H4MaAGP9hA	\N	open	\N	staff	ben	EUR	declined	generic_decline	pi_jPaT97wd04iTdp9mFAoK
16	2	2500	1	2027-01-02 11:20:30.141+00	2027-01-02 11:30:30.141+00	\N	1	ord_yqjWVy3H60AU3j0ZNdgBrw	\N	ended	\N	staff	ada	EUR	confirmed	\N	pi_8RZoi8Bduy04KmBSuWgC
19	1	100	1	2027-01-02 11:20:40.237+00	\N	\N	0	ord_294CMwYZJuDtcEf9O6VgnA	uncharged	\N	winter	staff	ada	JPY	awaiting_payment	charge_off	\N
18	2	100	1	2027-01-02 11:20:40.237+00	\N	\N	1	ord_WsJsvsx10ULxsdxnLie6Ng	declined	\N	winter	staff	ben	USD	declined	generic_decline	pi_6iVwBsGltiwQOaFBLrTp
17	2	185	1	2027-01-02 11:20:40.237+00	\N	\N	1	ord_BmY0NI68G5jIP2vY2krSPQ	sold	\N	winter	staff	ada	USD	confirmed	\N	pi_jshFow31l7wSG9h0wDVD
\.


--
-- Data for Name: outbox; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.outbox (id, at, auctions, sales, orders) FROM stdin;
\.


--
-- Data for Name: outcry_migrations; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.outcry_migrations (version, applied_at) FROM stdin;
1	2027-01-02 11:20:26.366278+00
\.


--
-- Data for Name: payment_methods; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.payment_methods (buyer, customer, payment_method) FROM stdin;
ada	cus_ada	pm_card_visa
ben	cus_ben	pm_card_chargeDeclined
\.


--
-- Data for Name: sales; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.sales (version, stock, status, no, id, seller, title, currency, price, initial_stock, per_buyer, hold_seconds, charge, starts_at, ends_at) FROM stdin;
1	5	scheduled	10	scheduled	staff	A print	EUR	2500	5	1	600	t	2098-01-01 00:00:00+00	2099-01-01 00:00:00+00
2	5	cancelled	12	cancelled	staff	A print	EUR	2500	5	1	600	t	\N	2099-01-01 00:00:00+00
4	4	open	11	open	staff	A print	EUR	2500	5	1	600	t	\N	2099-01-01 00:00:00+00
3	4	ended	13	ended	staff	A print	EUR	2500	5	1	600	t	\N	2027-01-02 11:20:39.125+00
\.


--
-- Data for Name: webhook_deliveries; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhook_deliveries (id, due_at, attempts, endpoint_id, status, last_error, payload) FROM stdin;
4	2027-01-02 11:20:40.574+00	1	8ow1kbO1CBv757jgWbEk	delivered	\N	{"id":"evt_SXF44bVjV37S5S5n1Ig0rg","type":"auction.closed","timestamp":"2027-01-02T11:20:40.237Z","data":{"auction":"reserve-not-met","version":3,"currency":"USD","group":"winter","order":null,"price":100,"seller":"staff","status":"reserve_not_met","winner":null}}
1	2027-01-02 11:20:40.574+00	1	8ow1kbO1CBv757jgWbEk	delivered	\N	{"id":"evt_BMyPmY9U6twuR3n2AFGDmw","type":"auction.closed","timestamp":"2027-01-02T11:20:40.237Z","data":{"auction":"sold","version":8,"currency":"USD","group":"winter","order":"ord_BmY0NI68G5jIP2vY2krSPQ","price":185,"seller":"staff","status":"sold","winner":"ada"}}
3	2027-01-02 11:20:40.595+00	1	8ow1kbO1CBv757jgWbEk	delivered	\N	{"id":"evt_5v9hJnULPToP2D7QBqSR0Q","type":"auction.closed","timestamp":"2027-01-02T11:20:40.237Z","data":{"auction":"uncharged","version":3,"currency":"JPY","group":"winter","order":"ord_294CMwYZJuDtcEf9O6VgnA","price":100,"seller":"staff","status":"sold","winner":"ada"}}
5	2027-01-02 11:20:40.595+00	1	8ow1kbO1CBv757jgWbEk	delivered	\N	{"id":"evt_DwtqfWGzfFXSxYoh5p1EEw","type":"auction.closed","timestamp":"2027-01-02T11:20:40.237Z","data":{"auction":"no-bids","version":2,"currency":"USD","group":"winter","order":null,"price":100,"seller":"staff","status":"no_bids","winner":null}}
2	2027-01-02 11:20:40.621+00	1	8ow1kbO1CBv757jgWbEk	delivered	\N	{"id":"evt_M1RRgnMpjZKcmQV03DAj9Q","type":"auction.closed","timestamp":"2027-01-02T11:20:40.237Z","data":{"auction":"declined","version":3,"currency":"USD","group":"winter","order":"ord_WsJsvsx10ULxsdxnLie6Ng","price":100,"seller":"staff","status":"sold","winner":"ben"}}
\.


--
-- Data for Name: webhook_endpoints; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhook_endpoints (id, url, secret, events, created_at) FROM stdin;
8ow1kbO1CBv757jgWbEk	http://127.0.0.1:40585/	whsec_5277WaYlmltk+U3ckNJHHm9RWYFh9YIFjilQOdts78A=	{auction.closed}	2027-01-02 11:20:29.014+00
\.


--
-- Data for Name: webhook_outbox; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.webhook_outbox (id, types, payloads) FROM stdin;
\.


--
-- Name: list_order; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.list_order', 19, true);


--
-- Name: log_entries; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.log_entries', 46, true);


--
-- Name: outbox_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.outbox_id_seq', 33, true);


--
-- Name: webhook_deliveries_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.webhook_deliveries_id_seq', 5, true);


--
-- Name: webhook_outbox_id_seq; Type: SEQUENCE SET; Schema: public; Owner: -
--

SELECT pg_catalog.setval('public.webhook_outbox_id_seq', 35, true);


--
-- Name: auctions auctions_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.auctions
    ADD CONSTRAINT auctions_pkey PRIMARY KEY (id);


--
-- Name: bidders bidders_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.bidders
    ADD CONSTRAINT bidders_pkey PRIMARY KEY (auction_id, buyer);


--
-- Name: blocks blocks_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (buyer, seller);


--
-- Name: idempotency_keys idempotency_keys_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (key);


--
-- Name: installation installation_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.installation
    ADD CONSTRAINT installation_pkey PRIMARY KEY (single);


--
-- Name: orders orders_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);


--
-- Name: outbox outbox_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outbox
    ADD CONSTRAINT outbox_pkey PRIMARY KEY (id);


--
-- Name: outcry_migrations outcry_migrations_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.outcry_migrations
    ADD CONSTRAINT outcry_migrations_pkey PRIMARY KEY (version);


--
-- Name: payment_methods payment_methods_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.payment_methods
    ADD CONSTRAINT payment_methods_pkey PRIMARY KEY (buyer);


--
-- Name: sales sales_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.sales
    ADD CONSTRAINT sales_pkey PRIMARY KEY (id);


--
-- Name: webhook_deliveries webhook_deliveries_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhook_deliveries
    ADD CONSTRAINT webhook_deliveries_pkey PRIMARY KEY (id);


--
-- Name: webhook_endpoints webhook_endpoints_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhook_endpoints
    ADD CONSTRAINT webhook_endpoints_pkey PRIMARY KEY (id);


--
-- Name: webhook_outbox webhook_outbox_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.webhook_outbox
    ADD CONSTRAINT webhook_outbox_pkey PRIMARY KEY (id);


--
-- Name: auctions_by_group; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX auctions_by_group ON public.auctions USING btree (group_id, ends_at, no) WHERE (group_id IS NOT NULL);


--
-- Name: auctions_by_status; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX auctions_by_status ON public.auctions USING btree (status, ends_at, no);


--
-- Name: auctions_to_open; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX auctions_to_open ON public.auctions USING btree (starts_at) WHERE (status = 'scheduled'::text);


--
-- Name: audit_log_by_item; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_log_by_item ON public.audit_log USING btree (item) WHERE (item IS NOT NULL);


--
-- Name: audit_log_by_type; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX audit_log_by_type ON public.audit_log USING btree (type, entry);


--
-- Name: bidders_by_buyer; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX bidders_by_buyer ON public.bidders USING btree (buyer COLLATE "POSIX");


--
-- Name: bids_by_auction; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX bids_by_auction ON public.bids USING btree (auction_id, version);


--
-- Name: bids_by_entry; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX bids_by_entry ON public.bids USING btree (entry);


--
-- Name: bids_that_extended; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX bids_that_extended ON public.bids USING btree (entry) WHERE (extended_to IS NOT NULL);


--
-- Name: blocks_in_order; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX blocks_in_order ON public.blocks USING btree (no);


--
-- Name: idempotency_keys_to_prune; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX idempotency_keys_to_prune ON public.idempotency_keys USING btree (keep_until);


--
-- Name: orders_by_buyer; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX orders_by_buyer ON public.orders USING btree (buyer);


--
-- Name: orders_by_group; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX orders_by_group ON public.orders USING btree (group_id, no) WHERE (group_id IS NOT NULL);


--
-- Name: orders_by_sale; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX orders_by_sale ON public.orders USING btree (sale_id, no) WHERE (sale_id IS NOT NULL);


--
-- Name: orders_by_seller; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX orders_by_seller ON public.orders USING btree (seller, no);


--
-- Name: orders_by_status; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX orders_by_status ON public.orders USING btree (status, no);


--
-- Name: orders_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX orders_due ON public.orders USING btree (((sale_id IS NULL)), due_at) WHERE (due_at IS NOT NULL);


--
-- Name: sales_by_status; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX sales_by_status ON public.sales USING btree (status, ends_at, no);


--
-- Name: webhook_deliveries_due; Type: INDEX; Schema: public; Owner: -
--

CREATE INDEX webhook_deliveries_due ON public.webhook_deliveries USING btree (endpoint_id, status, due_at);


--
-- Name: audit_log append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.audit_log FOR EACH STATEMENT EXECUTE FUNCTION public.keep_log();


--
-- Name: bids append_only; Type: TRIGGER; Schema: public; Owner: -
--

CREATE TRIGGER append_only BEFORE DELETE OR UPDATE OR TRUNCATE ON public.bids FOR EACH STATEMENT EXECUTE FUNCTION public.keep_log();


--
-- PostgreSQL database dump complete
--


