-- A state of format 1, for examples/testbed. Users hold files like this: never edit it.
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
INSERT INTO "control" VALUES(1,3,'',0.0);
CREATE TABLE intent (
	entry TEXT NOT NULL, 
	base TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (entry)
);
INSERT INTO "intent" VALUES('["bindings", "leaf3"]','null','"spare-leaf1"');
INSERT INTO "intent" VALUES('["failed", "leaf3"]','null','true');
INSERT INTO "intent" VALUES('["quarantined", "host4"]','null','true');
INSERT INTO "intent" VALUES('["bindings", "spine2"]','null','"spare-spine1"');
INSERT INTO "intent" VALUES('["parked", "spine2"]','null','true');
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
INSERT INTO "operations" VALUES(1,NULL,'op-1',1000.0,'test',0,'{"id":"op-1","kind":"failover","state":"done","created":1000.0,"actor":"test","params":{"target":"leaf3"},"key":null,"reason":null,"stages":[[[["ocs1",3,241],["ocs1",11,242],["ocs1",19,243],["ocs1",27,244],["ocs1",49,195],["ocs1",50,203],["ocs1",51,211],["ocs1",52,219],["ocs1",53,291],["ocs1",54,299],["ocs1",55,307],["ocs1",56,315],["ocs1",99,245],["ocs1",107,246],["ocs1",115,247],["ocs1",123,248]],[["ocs1",3,321],["ocs1",11,322],["ocs1",19,323],["ocs1",27,324],["ocs1",99,325],["ocs1",107,326],["ocs1",115,327],["ocs1",123,328],["ocs1",129,195],["ocs1",130,203],["ocs1",131,211],["ocs1",132,219],["ocs1",133,291],["ocs1",134,299],["ocs1",135,307],["ocs1",136,315]]]],"stage":0,"edits":[["bindings",["leaf3"],null,"spare-leaf1"],["failed",["leaf3"],null,true]],"regardless":[],"removed":[[["host1","mlx5_2"],["leaf3","1"]],[["host2","mlx5_2"],["leaf3","2"]],[["host3","mlx5_2"],["leaf3","3"]],[["host4","mlx5_2"],["leaf3","4"]],[["leaf3","5"],["spine1","3"]],[["leaf3","6"],["spine2","3"]],[["leaf3","7"],["spine3","3"]],[["leaf3","8"],["spine4","3"]]],"added":[[["host1","mlx5_2"],["spare-leaf1","1"]],[["host2","mlx5_2"],["spare-leaf1","2"]],[["host3","mlx5_2"],["spare-leaf1","3"]],[["host4","mlx5_2"],["spare-leaf1","4"]],[["spare-leaf1","5"],["spine1","3"]],[["spare-leaf1","6"],["spine2","3"]],[["spare-leaf1","7"],["spine3","3"]],[["spare-leaf1","8"],["spine4","3"]]],"lowest_capacity":0.0,"hosts":["host1","host2","host3","host4"],"tenants":[],"checksum":"3f4a7309c3fb4b29","pending":{},"notes":[],"report":{},"timings_ms":{"plan":0.0,"switch":0.0,"subnet":0.0,"publish":0.0,"total":0.0}}');
INSERT INTO "operations" VALUES(2,'first','op-2',1000.0,'test',0,'{"id":"op-2","kind":"quarantine","state":"done","created":1000.0,"actor":"test","params":{"host":"host4"},"key":"first","reason":null,"stages":[[[["ocs1",25,228],["ocs1",26,236],["ocs1",27,324],["ocs1",28,252],["ocs1",29,260],["ocs1",30,268],["ocs1",31,276],["ocs1",32,284],["ocs1",36,217],["ocs1",44,218],["ocs1",60,220],["ocs1",68,221],["ocs1",76,222],["ocs1",84,223],["ocs1",92,224],["ocs1",132,219]],[]]],"stage":0,"edits":[["quarantined",["host4"],null,true]],"regardless":[],"removed":[[["host4","mlx5_0"],["leaf1","4"]],[["host4","mlx5_1"],["leaf2","4"]],[["host4","mlx5_2"],["spare-leaf1","4"]],[["host4","mlx5_3"],["leaf4","4"]],[["host4","mlx5_4"],["leaf5","4"]],[["host4","mlx5_5"],["leaf6","4"]],[["host4","mlx5_6"],["leaf7","4"]],[["host4","mlx5_7"],["leaf8","4"]]],"added":[],"lowest_capacity":1.0,"hosts":["host1","host2","host3","host4"],"tenants":[],"checksum":"94a1c19203faf033","pending":{},"notes":[],"report":{},"timings_ms":{"plan":0.0,"switch":0.0,"subnet":0.0,"publish":0.0,"total":0.0}}');
INSERT INTO "operations" VALUES(3,NULL,'op-3',1000.0,'test',0,'{"id":"op-3","kind":"replace","state":"done","created":1000.0,"actor":"test","params":{"role":"spine2"},"key":null,"reason":null,"stages":[[[["ocs1",38,297],["ocs1",46,298],["ocs1",62,300],["ocs1",70,301],["ocs1",78,302],["ocs1",86,303],["ocs1",94,304],["ocs1",105,230],["ocs1",106,238],["ocs1",107,326],["ocs1",108,254],["ocs1",109,262],["ocs1",110,270],["ocs1",111,278],["ocs1",112,286],["ocs1",134,299]],[["ocs1",38,329],["ocs1",46,330],["ocs1",62,332],["ocs1",70,333],["ocs1",78,334],["ocs1",86,335],["ocs1",94,336],["ocs1",134,331],["ocs1",137,230],["ocs1",138,238],["ocs1",139,326],["ocs1",140,254],["ocs1",141,262],["ocs1",142,270],["ocs1",143,278],["ocs1",144,286]]]],"stage":0,"edits":[["bindings",["spine2"],null,"spare-spine1"],["parked",["spine2"],null,true]],"regardless":[],"removed":[[["leaf1","6"],["spine2","1"]],[["leaf2","6"],["spine2","2"]],[["leaf4","6"],["spine2","4"]],[["leaf5","6"],["spine2","5"]],[["leaf6","6"],["spine2","6"]],[["leaf7","6"],["spine2","7"]],[["leaf8","6"],["spine2","8"]],[["spare-leaf1","6"],["spine2","3"]]],"added":[[["leaf1","6"],["spare-spine1","1"]],[["leaf2","6"],["spare-spine1","2"]],[["leaf4","6"],["spare-spine1","4"]],[["leaf5","6"],["spare-spine1","5"]],[["leaf6","6"],["spare-spine1","6"]],[["leaf7","6"],["spare-spine1","7"]],[["leaf8","6"],["spare-spine1","8"]],[["spare-leaf1","6"],["spare-spine1","3"]]],"lowest_capacity":0.75,"hosts":["host1","host2","host3"],"tenants":[],"checksum":"5022069dd5ede228","pending":{},"notes":["spine2 is out of service. `ofm restore spine2` brings spine2 back; `ofm repair spine2` makes it a spare."],"report":{},"timings_ms":{"plan":0.0,"switch":0.0,"subnet":0.0,"publish":0.0,"total":0.0}}');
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
