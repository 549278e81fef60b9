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
	('store', '{"format":1,"id":"61ce5d8ebdd5db79"}'),
	('sequence/order', '{"spec":{"kind":"stamp","zone":"UTC","reset":"day","keep":"forever","epoch":"2022-01-01","bits":32,"start":"1","order":"strict","runway":"10m"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/parcel', '{"spec":{"kind":"stamp","zone":"Asia/Shanghai","reset":"day","keep":"forever","epoch":"2024-01-01","bits":24,"start":"1","order":"trend","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"offset":28800,"key":"48vISowYQvIXC1M0NJlfXneKROYsxQluqkla1iTuRv4="}'),
	('sequence/account', '{"spec":{"kind":"counter","start":"1","step":"1","order":"strict","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"key":"srn5B+p/ItduVe+7H315A6aPWy4Hl8YxA6c+XqxhORc="}'),
	('sequence/coupon', '{"spec":{"kind":"counter","start":"1000000","step":"1","max":"7654321","order":"strict","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"key":"TG1KvXE8TLqD5seJSAJh+tdXimxoztW4UMYdGT7X8Jg="}'),
	('sequence/ticket', '{"spec":{"kind":"serial","template":"{scope}-{yyMMdd}{node:2}{seq:7}{check}","zone":"UTC","reset":"day","keep":"forever","start":"1","step":"1","order":"strict","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"key":"4KIYgj103TT2AJQ9wNiqixcSYXT0qPhEQP7DgxOOotM="}'),
	('sequence/payment', '{"spec":{"kind":"serial","template":"P{yyyyMMddHHmmss}{seq:4}{SSS}","zone":"UTC","reset":"second","keep":"forever","start":"1","step":"1","order":"strict","runway":"10m","hide":true},"created":1772097330125,"revision":1772097330125,"key":"pHui6F8Lbkv+up7X5+vA5T5Vvw5dbnnY19Gu5bQb2Uc="}'),
	('sequence/receipt', '{"spec":{"kind":"serial","template":"{yyyyMM}-{rand:3}-{seq}","zone":"UTC","reset":"month","keep":"forever","start":"1","step":"1","order":"trend","runway":"10m"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/event', '{"spec":{"kind":"snowflake","epoch":"2022-01-01","layout":"default","tick":"1ms"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/device', '{"spec":{"kind":"uuid1"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/session', '{"spec":{"kind":"uuid4"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/request', '{"spec":{"kind":"uuid7"},"created":1772097330125,"revision":1772097330125}'),
	('sequence/upload', '{"spec":{"kind":"ulid"},"created":1772097330125,"revision":1772097330125}'),
	('tally/order//2026:02:26', '{"issued":2,"writes":["9478e7a7"]}'),
	('tally/parcel//2026:02:26', '{"issued":2,"writes":["14dd95ec"]}'),
	('tally/visit//2026:02:26', '{"issued":2,"writes":["a6c2a1a8"]}'),
	('tally/user//2026:02:26', '{"issued":2,"writes":["97d30a6b"]}'),
	('tally/row//2026:02:26', '{"issued":2,"writes":["e4ea1ce2"]}'),
	('tally/account//2026:02:26', '{"issued":2,"writes":["23031b8f"]}'),
	('tally/coupon//2026:02:26', '{"issued":2,"writes":["dc2f0f1b"]}'),
	('tally/invoice//2026:02:26', '{"issued":4,"writes":["04c89cc5"]}'),
	('tally/invoice/berlin/2026:02:26', '{"issued":2,"writes":["67c21176"]}'),
	('tally/invoice/\344\270\212\346\265\267/2026:02:26', '{"issued":2,"writes":["76c76e22"]}'),
	('tally/ticket//2026:02:26', '{"issued":2,"writes":["5e6701bf"]}'),
	('tally/ticket/web/2026:02:26', '{"issued":2,"writes":["25f56eb6"]}'),
	('tally/payment//2026:02:26', '{"issued":2,"writes":["f5226afd"]}'),
	('tally/receipt//2026:02:26', '{"issued":2,"writes":["c070a8f2"]}'),
	('tally/legacy//2026:02:26', '{"issued":2,"writes":["39186223"]}'),
	('tally/event//2026:02:26', '{"issued":2,"writes":["d66fabae"]}'),
	('tally/device//2026:02:26', '{"issued":2,"writes":["13b47e1c"]}'),
	('tally/session//2026:02:26', '{"issued":2,"writes":["506e4fb3"]}'),
	('tally/request//2026:02:26', '{"issued":2,"writes":["6f14e9ce"]}'),
	('tally/upload//2026:02:26', '{"issued":2,"writes":["36c55cd9"]}'),
	('sequence/user', '{"spec":{"kind":"counter","start":"1000","step":"5","order":"strict","runway":"10m","description":"Raised above 5000"},"created":1772097330125,"revision":1772559910250,"generation":1772559910250}'),
	('sequence/invoice', '{"spec":{"kind":"serial","template":"INV-{scope}-{yyyy}-{seq:6}","zone":"Europe/Berlin","reset":"year","keep":"forever","start":"1","step":"1","order":"strict","runway":"10m"},"created":1772097330125,"revision":1772559910250,"generation":1772559910250,"skips":[{"through":"2026","n":300}]}'),
	('sequence/row', '{"spec":{"kind":"counter","start":"0","step":"1","order":"trend","runway":"1m"},"created":1772097330125,"revision":1772559910250,"generation":1772559910250}'),
	('once/order//f1478344f20dd85f347679d3010282eb65d7593613b129fd7ba3647de2e404c7', '{"ids":["565066126757724163","565066126757724164"],"expires":1772646310250}'),
	('once/invoice/berlin/f1478344f20dd85f347679d3010282eb65d7593613b129fd7ba3647de2e404c7', '{"ids":["INV-berlin-2026-000305","INV-berlin-2026-000306"],"expires":1772646310250}'),
	('sequence/legacy', '{"spec":{"kind":"counter","start":"1","step":"1","order":"strict","runway":"10m"},"created":1772097330125,"revision":1772559910250,"retired":true}'),
	('tally/visit//2026:03:03', '{"issued":2,"writes":["ca9da4ef"]}'),
	('sequence/visit', '{"spec":{"kind":"stamp","zone":"UTC","reset":"day","keep":"2d","epoch":"2022-01-01","bits":32,"start":"1","order":"strict","runway":"10m"},"created":1772097330125,"revision":1772559910250,"dropped":[["2026:02:26","2026:02:26"]]}'),
	('swept', '1772559910250'),
	('tally/order//2026:03:03', '{"issued":4,"writes":["5f532c59"]}'),
	('tally/parcel//2026:03:04', '{"issued":2,"writes":["d762bbd3"]}'),
	('tally/user//2026:03:03', '{"issued":2,"writes":["cad48801"]}'),
	('tally/row//2026:03:03', '{"issued":2,"writes":["86d0e2a3"]}'),
	('tally/account//2026:03:03', '{"issued":2,"writes":["b55f705f"]}'),
	('tally/coupon//2026:03:03', '{"issued":2,"writes":["9afca1d3"]}'),
	('tally/invoice//2026:03:03', '{"issued":6,"writes":["9d9f5040"]}'),
	('tally/invoice/berlin/2026:03:03', '{"issued":4,"writes":["e528a585"]}'),
	('tally/invoice/\344\270\212\346\265\267/2026:03:03', '{"issued":2,"writes":["572a0fe2"]}'),
	('tally/ticket//2026:03:03', '{"issued":2,"writes":["5c2b86b0"]}'),
	('tally/ticket/web/2026:03:03', '{"issued":2,"writes":["7fc84505"]}'),
	('tally/payment//2026:03:03', '{"issued":2,"writes":["4a346cc0"]}'),
	('tally/receipt//2026:03:03', '{"issued":2,"writes":["fb69076d"]}'),
	('tally/legacy//2026:03:03', '{"issued":2,"writes":["503f0028"]}'),
	('tally/event//2026:03:03', '{"issued":2,"writes":["bf91932c"]}'),
	('tally/device//2026:03:03', '{"issued":2,"writes":["26ce35c5"]}'),
	('tally/session//2026:03:03', '{"issued":2,"writes":["a542e66a"]}'),
	('tally/request//2026:03:03', '{"issued":2,"writes":["4bcca2c3"]}'),
	('tally/upload//2026:03:03', '{"issued":2,"writes":["3833b6c8"]}');
ALTER TABLE ONLY public.idmint_counters
    ADD CONSTRAINT idmint_counters_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.idmint_records
    ADD CONSTRAINT idmint_records_pkey PRIMARY KEY (name);
