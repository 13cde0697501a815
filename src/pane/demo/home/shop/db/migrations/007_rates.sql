CREATE TABLE rates (
  country text PRIMARY KEY,
  rate numeric NOT NULL
);
