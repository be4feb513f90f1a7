-- The count of an open run also says when it is abandoned.
UPDATE runs SET uncounted = 1 WHERE standing = 'running';
