-- The planner cannot see how many roll-up rows a window holds. It may guess so few that it joins them in a
-- loop, or price every row as a look-up and spend longer compiling the query than running it.
SET LOCAL enable_nestloop = off;
SET LOCAL enable_mergejoin = off;
SET LOCAL jit = off;
