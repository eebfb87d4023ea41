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
INSERT INTO "control" VALUES(1,1,'',0.0);
CREATE TABLE intent (
	entry TEXT NOT NULL, 
	base TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (entry)
);
INSERT INTO "intent" VALUES('["bindings", "leaf3"]','null','"spare-leaf1"');
INSERT INTO "intent" VALUES('["failed", "leaf3"]','null','true');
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
INSERT INTO "operations" VALUES(1,NULL,'op-1',1790000000.0,'test',1,'{"id":"op-1","kind":"failover","state":"done","created":1790000000.0,"actor":"test","params":{"target":"leaf3"},"key":null,"reason":null,"stages":[[[["ocs1",3,241],["ocs1",11,242],["ocs1",19,243],["ocs1",27,244],["ocs1",49,195],["ocs1",50,203],["ocs1",51,211],["ocs1",52,219],["ocs1",53,291],["ocs1",54,299],["ocs1",55,307],["ocs1",56,315],["ocs1",99,245],["ocs1",107,246],["ocs1",115,247],["ocs1",123,248]],[["ocs1",3,321],["ocs1",11,322],["ocs1",19,323],["ocs1",27,324],["ocs1",99,325],["ocs1",107,326],["ocs1",115,327],["ocs1",123,328],["ocs1",129,195],["ocs1",130,203],["ocs1",131,211],["ocs1",132,219],["ocs1",133,291],["ocs1",134,299],["ocs1",135,307],["ocs1",136,315]]]],"stage":0,"edits":[["bindings",["leaf3"],null,"spare-leaf1"],["failed",["leaf3"],null,true]],"regardless":[],"removed":[[["host1","mlx5_2"],["leaf3","1"]],[["host2","mlx5_2"],["leaf3","2"]],[["host3","mlx5_2"],["leaf3","3"]],[["host4","mlx5_2"],["leaf3","4"]],[["leaf3","5"],["spine1","3"]],[["leaf3","6"],["spine2","3"]],[["leaf3","7"],["spine3","3"]],[["leaf3","8"],["spine4","3"]]],"added":[[["host1","mlx5_2"],["spare-leaf1","1"]],[["host2","mlx5_2"],["spare-leaf1","2"]],[["host3","mlx5_2"],["spare-leaf1","3"]],[["host4","mlx5_2"],["spare-leaf1","4"]],[["spare-leaf1","5"],["spine1","3"]],[["spare-leaf1","6"],["spine2","3"]],[["spare-leaf1","7"],["spine3","3"]],[["spare-leaf1","8"],["spine4","3"]]],"lowest_capacity":0.0,"hosts":["host1","host2","host3","host4"],"tenants":[],"checksum":"3f4a7309c3fb4b29","pending":{"subnet":"The subnet manager is down.","publish":"The scheduler is down."},"notes":[],"report":{},"timings_ms":{"plan":0.0,"switch":0.0,"subnet":0.0,"publish":0.0,"total":0.0}}');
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
