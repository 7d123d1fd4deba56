-- A page of a large sale's log is then read from where the last one ended.
DROP INDEX audit_log_by_item;
CREATE INDEX audit_log_by_item ON audit_log (item, entry) WHERE item IS NOT NULL;
