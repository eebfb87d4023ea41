BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('1');
CREATE TABLE audit (
	seq INTEGER NOT NULL, 
	time DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	address TEXT NOT NULL, 
	action TEXT NOT NULL, 
	status INTEGER NOT NULL, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
CREATE TABLE control (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	leader TEXT NOT NULL, 
	lease_until DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "control" VALUES(1,0,'',0.0);
CREATE TABLE intent (
	entry TEXT NOT NULL, 
	base TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (entry)
);
CREATE TABLE operations (
	seq INTEGER NOT NULL, 
	"key" TEXT, 
	id TEXT NOT NULL, 
	created DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	unfinished BOOLEAN NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (seq), 
	UNIQUE (id)
);
INSERT INTO "operations" VALUES(1,NULL,'op-1',1790000000.0,'test',1,'{"id":"op-1","kind":"replace","state":"running","created":1790000000.0,"actor":"test","params":{"role":"leaf3","drain":true},"key":null,"reason":null,"stages":[],"stage":0,"edits":[],"regardless":[],"removed":[],"added":[],"lowest_capacity":null,"hosts":[],"tenants":[],"checksum":null,"pending":{"release":""},"notes":[],"report":{},"timings_ms":{}}');
CREATE TABLE settings (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	created DOUBLE NOT NULL, 
	PRIMARY KEY (name), 
	UNIQUE (sha256)
);
CREATE UNIQUE INDEX operations_by_key ON operations (actor, "key");
CREATE INDEX operations_by_time ON operations (actor, created);
CREATE INDEX operations_unfinished ON operations (unfinished);
COMMIT;
