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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.idmint_counters (
    name bytea NOT NULL,
    value bigint NOT NULL
);
CREATE TABLE public.idmint_records (
    name bytea NOT NULL,
    value bytea NOT NULL
);
INSERT INTO public.idmint_counters VALUES
	('order/2026:02:26/', 2),
	('parcel/2026:02:26/', 2),
	('ticket/2026:02:26/web', 2),
	('payment/2026:02:26:09:15:30/', 2),
	('receipt/2026:02/', 2),
	('parcel/2026:03:04/', 2),
	('visit/2026:03:03/', 2),
	('user//', 803),
	('row//', 9007199254740996),
	('account//', 4),
	('coupon//', 4),
	('invoice/2026/\344\270\212\346\265\267', 304),
	('ticket/2026:03:03/web', 2),
	('payment/2026:03:03:17:45:10/', 2),
	('receipt/2026:03/', 2),
	('event/worker/7', 131564710450),
	('legacy//', 4),
	('order/2026:03:03/', 4),
	('invoice/2026/berlin', 306);
INSERT INTO public.idmint_records VALUES
	('store', '{"format":1,"id":"e12fc41d6def5ea6"}'),
	('sequence/order', '{"spec":{"kind":"stamp","zone":"UTC","reset":"day","keep":"forever","epoch":"2022-01-01","bits":32,"start":"1","order":"strict","runway":"10m"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/parcel', '{"spec":{"kind":"stamp","zone":"Asia/Shanghai","reset":"day","keep":"forever","epoch":"2024-01-01","bits":24,"start":"1","order":"trend","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"offset":28800,"key":"dnP0QQvmMp8dcXXVdvuwd0X6rDIQOQAIqAhPmuDI9Tk="}'),
	('sequence/account', '{"spec":{"kind":"counter","start":"1","step":"1","order":"strict","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"key":"+01cm4Rz1QySADnxYUEjiTZcjdUVYhZdxAi6mjkRZ5M="}'),
	('sequence/coupon', '{"spec":{"kind":"counter","start":"1000000","step":"1","max":"7654321","order":"strict","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"key":"XEtJC3k2zEMFaB8rFC0KZk5PY88XT87FGnFqXGQkhgw="}'),
	('sequence/ticket', '{"spec":{"kind":"serial","template":"{scope}-{yyMMdd}{node:2}{seq:7}{check}","zone":"UTC","reset":"day","keep":"forever","start":"1","step":"1","order":"strict","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"key":"CFA9JhsV5jwqwqAMSYYDt8ntcehm+jkas+YxmA0N1Xo="}'),
	('sequence/payment', '{"spec":{"kind":"serial","template":"P{yyyyMMddHHmmss}{seq:4}{SSS}","zone":"UTC","reset":"second","keep":"forever","start":"1","step":"1","order":"strict","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"key":"ONHOFD6APiupzIhst/vA7s4g0qM8v9PvJ38QCpuXsOg="}'),
	('sequence/receipt', '{"spec":{"kind":"serial","template":"{yyyyMM}-{rand:3}-{seq}","zone":"UTC","reset":"month","keep":"forever","start":"1","step":"1","order":"trend","runway":"10m"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/event', '{"spec":{"kind":"snowflake","epoch":"2022-01-01","layout":"default","tick":"1ms"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/device', '{"spec":{"kind":"uuid1"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/session', '{"spec":{"kind":"uuid4"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/request', '{"spec":{"kind":"uuid7"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/upload', '{"spec":{"kind":"ulid"},"created":1772097330125,"revision":1772097330125}'),
	('tally/order//2026:02:26', '{"issued":2,"writes":["d377ca9f"]}'),
	('tally/parcel//2026:02:26', '{"issued":2,"writes":["3789b4bf"]}'),
	('tally/visit//2026:02:26', '{"issued":2,"writes":["aade7623"]}'),
	('tally/user//2026:02:26', '{"issued":2,"writes":["26c0e2a9"]}'),
	('tally/row//2026:02:26', '{"issued":2,"writes":["1f92d4a8"]}'),
	('tally/account//2026:02:26', '{"issued":2,"writes":["43092639"]}'),
	('tally/coupon//2026:02:26', '{"issued":2,"writes":["5f69fb2e"]}'),
	('tally/invoice//2026:02:26', '{"issued":4,"writes":["90444307"]}'),
	('tally/invoice/berlin/2026:02:26', '{"issued":2,"writes":["d5719207"]}'),
	('tally/invoice/\344\270\212\346\265\267/2026:02:26', '{"issued":2,"writes":["8d40b455"]}'),
	('tally/ticket//2026:02:26', '{"issued":2,"writes":["2153daae"]}'),
	('tally/ticket/web/2026:02:26', '{"issued":2,"writes":["ff84a8dc"]}'),
	('tally/payment//2026:02:26', '{"issued":2,"writes":["d1864933"]}'),
	('tally/receipt//2026:02:26', '{"issued":2,"writes":["3bacc742"]}'),
	('tally/legacy//2026:02:26', '{"issued":2,"writes":["bab6742f"]}'),
	('tally/event//2026:02:26', '{"issued":2,"writes":["f029fd73"]}'),
	('tally/device//2026:02:26', '{"issued":2,"writes":["1cdeee77"]}'),
	('tally/session//2026:02:26', '{"issued":2,"writes":["95208ff8"]}'),
	('tally/request//2026:02:26', '{"issued":2,"writes":["1d92d9b3"]}'),
	('tally/upload//2026:02:26', '{"issued":2,"writes":["f006ef50"]}'),
	('sequence/user', '{"spec":{"kind":"counter","start":"1000","step":"5","order":"strict","runway":"10m","description":"Raised above 5000"},"created":1772097330125,"revision":1772559910250,"generation":1772559910250}'),
	('sequence/invoice', '{"spec":{"kind":"serial","template":"INV-{scope}-{yyyy}-{seq:6}","zone":"Europe/Berlin","reset":"year","keep":"forever","start":"1","step":"1","order":"strict","runway":"10m"},"created":1772097330125,"revision":1772559910250,"generation":1772559910250,"skips":[{"through":"2026","n":300}]}'),
	('sequence/row', '{"spec":{"kind":"counter","start":"0","step":"1","order":"trend","runway":"1m"},"created":1772097330125,"revision":1772559910250,"generation":1772559910250}'),
	('sequence/visit', '{"spec":{"kind":"stamp","zone":"UTC","reset":"day","keep":"2d","epoch":"2022-01-01","bits":32,"start":"1","order":"strict","runway":"10m"},"created":1772097330125,"revision":1772559910250,"dropped":[["2026:02:26","2026:02:26"]]}'),
	('once/order//f1478344f20dd85f347679d3010282eb65d7593613b129fd7ba3647de2e404c7', '{"ids":["565066126757724163","565066126757724164"],"expires":1772646310250}'),
	('swept', '1772559910250'),
	('once/invoice/berlin/f1478344f20dd85f347679d3010282eb65d7593613b129fd7ba3647de2e404c7', '{"ids":["INV-berlin-2026-000305","INV-berlin-2026-000306"],"expires":1772646310250}'),
	('sequence/legacy', '{"spec":{"kind":"counter","start":"1","step":"1","order":"strict","runway":"10m"},"created":1772097330125,"revision":1772559910250,"retired":true}'),
	('tally/visit//2026:03:03', '{"issued":2,"writes":["d4fe74c0"]}'),
	('tally/order//2026:03:03', '{"issued":4,"writes":["b04d0393"]}'),
	('tally/parcel//2026:03:04', '{"issued":2,"writes":["daf8790f"]}'),
	('tally/user//2026:03:03', '{"issued":2,"writes":["84e95a32"]}'),
	('tally/row//2026:03:03', '{"issued":2,"writes":["aa18f501"]}'),
	('tally/account//2026:03:03', '{"issued":2,"writes":["b71bddd4"]}'),
	('tally/coupon//2026:03:03', '{"issued":2,"writes":["cfe7d5f1"]}'),
	('tally/invoice//2026:03:03', '{"issued":6,"writes":["82e754ba"]}'),
	('tally/invoice/berlin/2026:03:03', '{"issued":4,"writes":["465834f0"]}'),
	('tally/invoice/\344\270\212\346\265\267/2026:03:03', '{"issued":2,"writes":["043c93d8"]}'),
	('tally/ticket//2026:03:03', '{"issued":2,"writes":["cf30e244"]}'),
	('tally/ticket/web/2026:03:03', '{"issued":2,"writes":["9e5990a1"]}'),
	('tally/payment//2026:03:03', '{"issued":2,"writes":["f7886253"]}'),
	('tally/receipt//2026:03:03', '{"issued":2,"writes":["54563849"]}'),
	('tally/legacy//2026:03:03', '{"issued":2,"writes":["bfb1de58"]}'),
	('tally/event//2026:03:03', '{"issued":2,"writes":["97a7b03c"]}'),
	('tally/device//2026:03:03', '{"issued":2,"writes":["90ff770a"]}'),
	('tally/session//2026:03:03', '{"issued":2,"writes":["bad3f5cc"]}'),
	('tally/request//2026:03:03', '{"issued":2,"writes":["670d4d30"]}'),
	('tally/upload//2026:03:03', '{"issued":2,"writes":["7f5ed61a"]}');
ALTER TABLE ONLY public.idmint_counters
    ADD CONSTRAINT idmint_counters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.idmint_records
    ADD CONSTRAINT idmint_records_pkey PRIMARY KEY (name);
