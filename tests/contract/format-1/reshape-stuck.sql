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
INSERT INTO "operations" VALUES(1,NULL,'op-1',1790000000.0,'test',1,'{"id":"op-1","kind":"reshape","state":"needs_attention","created":1790000000.0,"actor":"test","params":{"shape":"ring"},"key":null,"reason":"ocs1 cannot be reached. Undoing it failed too: ocs1 cannot be reached. It will be undone when the switch answers.","stages":[[[["ocs1",37,289],["ocs1",45,290],["ocs1",55,307],["ocs1",61,292],["ocs1",71,309],["ocs1",77,294],["ocs1",87,311],["ocs1",95,312],["ocs1",97,229],["ocs1",98,237],["ocs1",100,253],["ocs1",102,269],["ocs1",115,247],["ocs1",117,263],["ocs1",119,279],["ocs1",120,287]],[["ocs1",37,237],["ocs1",45,229],["ocs1",55,253],["ocs1",61,247],["ocs1",71,269],["ocs1",77,263],["ocs1",87,287],["ocs1",95,279]]],[[["ocs1",38,297],["ocs1",46,298],["ocs1",56,315],["ocs1",62,300],["ocs1",72,317],["ocs1",78,302],["ocs1",88,319],["ocs1",96,320],["ocs1",105,230],["ocs1",106,238],["ocs1",108,254],["ocs1",110,270],["ocs1",123,248],["ocs1",125,264],["ocs1",127,280],["ocs1",128,288]],[["ocs1",38,238],["ocs1",46,230],["ocs1",56,254],["ocs1",62,248],["ocs1",72,270],["ocs1",78,264],["ocs1",88,288],["ocs1",96,280]]],[[["ocs1",39,305],["ocs1",47,306],["ocs1",53,291],["ocs1",63,308],["ocs1",69,293],["ocs1",79,310],["ocs1",85,295],["ocs1",93,296],["ocs1",99,245],["ocs1",101,261],["ocs1",103,277],["ocs1",104,285],["ocs1",113,231],["ocs1",114,239],["ocs1",116,255],["ocs1",118,271]],[["ocs1",39,285],["ocs1",47,245],["ocs1",53,239],["ocs1",63,261],["ocs1",69,255],["ocs1",79,277],["ocs1",85,271],["ocs1",93,231]]],[[["ocs1",40,313],["ocs1",48,314],["ocs1",54,299],["ocs1",64,316],["ocs1",70,301],["ocs1",80,318],["ocs1",86,303],["ocs1",94,304],["ocs1",107,246],["ocs1",109,262],["ocs1",111,278],["ocs1",112,286],["ocs1",121,232],["ocs1",122,240],["ocs1",124,256],["ocs1",126,272]],[["ocs1",40,286],["ocs1",48,246],["ocs1",54,240],["ocs1",64,262],["ocs1",70,256],["ocs1",80,278],["ocs1",86,272],["ocs1",94,232]]]],"stage":2,"edits":[["links",["leaf1","5"],["spine1","1"],["leaf2","5"]],["links",["leaf1","6"],["spine2","1"],["leaf2","6"]],["links",["leaf1","7"],["spine3","1"],["leaf8","5"]],["links",["leaf1","8"],["spine4","1"],["leaf8","6"]],["links",["leaf2","5"],["spine1","2"],["leaf1","5"]],["links",["leaf2","6"],["spine2","2"],["leaf1","6"]],["links",["leaf2","7"],["spine3","2"],["leaf3","5"]],["links",["leaf2","8"],["spine4","2"],["leaf3","6"]],["links",["leaf3","5"],["spine1","3"],["leaf2","7"]],["links",["leaf3","6"],["spine2","3"],["leaf2","8"]],["links",["leaf3","7"],["spine3","3"],["leaf4","5"]],["links",["leaf3","8"],["spine4","3"],["leaf4","6"]],["links",["leaf4","5"],["spine1","4"],["leaf3","7"]],["links",["leaf4","6"],["spine2","4"],["leaf3","8"]],["links",["leaf4","7"],["spine3","4"],["leaf5","5"]],["links",["leaf4","8"],["spine4","4"],["leaf5","6"]],["links",["leaf5","5"],["spine1","5"],["leaf4","7"]],["links",["leaf5","6"],["spine2","5"],["leaf4","8"]],["links",["leaf5","7"],["spine3","5"],["leaf6","5"]],["links",["leaf5","8"],["spine4","5"],["leaf6","6"]],["links",["leaf6","5"],["spine1","6"],["leaf5","7"]],["links",["leaf6","6"],["spine2","6"],["leaf5","8"]],["links",["leaf6","7"],["spine3","6"],["leaf7","5"]],["links",["leaf6","8"],["spine4","6"],["leaf7","6"]],["links",["leaf7","5"],["spine1","7"],["leaf6","7"]],["links",["leaf7","6"],["spine2","7"],["leaf6","8"]],["links",["leaf7","7"],["spine3","7"],["leaf8","7"]],["links",["leaf7","8"],["spine4","7"],["leaf8","8"]],["links",["leaf8","5"],["spine1","8"],["leaf1","7"]],["links",["leaf8","6"],["spine2","8"],["leaf1","8"]],["links",["leaf8","7"],["spine3","8"],["leaf7","7"]],["links",["leaf8","8"],["spine4","8"],["leaf7","8"]],["links",["spine1","1"],["leaf1","5"],null],["links",["spine1","2"],["leaf2","5"],null],["links",["spine1","3"],["leaf3","5"],null],["links",["spine1","4"],["leaf4","5"],null],["links",["spine1","5"],["leaf5","5"],null],["links",["spine1","6"],["leaf6","5"],null],["links",["spine1","7"],["leaf7","5"],null],["links",["spine1","8"],["leaf8","5"],null],["links",["spine2","1"],["leaf1","6"],null],["links",["spine2","2"],["leaf2","6"],null],["links",["spine2","3"],["leaf3","6"],null],["links",["spine2","4"],["leaf4","6"],null],["links",["spine2","5"],["leaf5","6"],null],["links",["spine2","6"],["leaf6","6"],null],["links",["spine2","7"],["leaf7","6"],null],["links",["spine2","8"],["leaf8","6"],null],["links",["spine3","1"],["leaf1","7"],null],["links",["spine3","2"],["leaf2","7"],null],["links",["spine3","3"],["leaf3","7"],null],["links",["spine3","4"],["leaf4","7"],null],["links",["spine3","5"],["leaf5","7"],null],["links",["spine3","6"],["leaf6","7"],null],["links",["spine3","7"],["leaf7","7"],null],["links",["spine3","8"],["leaf8","7"],null],["links",["spine4","1"],["leaf1","8"],null],["links",["spine4","2"],["leaf2","8"],null],["links",["spine4","3"],["leaf3","8"],null],["links",["spine4","4"],["leaf4","8"],null],["links",["spine4","5"],["leaf5","8"],null],["links",["spine4","6"],["leaf6","8"],null],["links",["spine4","7"],["leaf7","8"],null],["links",["spine4","8"],["leaf8","8"],null]],"regardless":[],"removed":[[["leaf1","5"],["spine1","1"]],[["leaf1","6"],["spine2","1"]],[["leaf1","7"],["spine3","1"]],[["leaf1","8"],["spine4","1"]],[["leaf2","5"],["spine1","2"]],[["leaf2","6"],["spine2","2"]],[["leaf2","7"],["spine3","2"]],[["leaf2","8"],["spine4","2"]],[["leaf3","5"],["spine1","3"]],[["leaf3","6"],["spine2","3"]],[["leaf3","7"],["spine3","3"]],[["leaf3","8"],["spine4","3"]],[["leaf4","5"],["spine1","4"]],[["leaf4","6"],["spine2","4"]],[["leaf4","7"],["spine3","4"]],[["leaf4","8"],["spine4","4"]],[["leaf5","5"],["spine1","5"]],[["leaf5","6"],["spine2","5"]],[["leaf5","7"],["spine3","5"]],[["leaf5","8"],["spine4","5"]],[["leaf6","5"],["spine1","6"]],[["leaf6","6"],["spine2","6"]],[["leaf6","7"],["spine3","6"]],[["leaf6","8"],["spine4","6"]],[["leaf7","5"],["spine1","7"]],[["leaf7","6"],["spine2","7"]],[["leaf7","7"],["spine3","7"]],[["leaf7","8"],["spine4","7"]],[["leaf8","5"],["spine1","8"]],[["leaf8","6"],["spine2","8"]],[["leaf8","7"],["spine3","8"]],[["leaf8","8"],["spine4","8"]]],"added":[[["leaf1","5"],["leaf2","5"]],[["leaf1","6"],["leaf2","6"]],[["leaf1","7"],["leaf8","5"]],[["leaf1","8"],["leaf8","6"]],[["leaf2","7"],["leaf3","5"]],[["leaf2","8"],["leaf3","6"]],[["leaf3","7"],["leaf4","5"]],[["leaf3","8"],["leaf4","6"]],[["leaf4","7"],["leaf5","5"]],[["leaf4","8"],["leaf5","6"]],[["leaf5","7"],["leaf6","5"]],[["leaf5","8"],["leaf6","6"]],[["leaf6","7"],["leaf7","5"]],[["leaf6","8"],["leaf7","6"]],[["leaf7","7"],["leaf8","7"]],[["leaf7","8"],["leaf8","8"]]],"lowest_capacity":0.75,"hosts":["host1","host2","host3","host4"],"tenants":[],"checksum":"103d8028c79659c1","pending":{},"notes":["Set OpenSM''s routing_engine to lash, which is free of deadlock on this shape. torus-2QoS also is, once it has a torus-2QoS.conf. minhop is not."],"report":{"shape":"ring","dimensions":[8],"routing_engine":"lash"},"timings_ms":{}}');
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
