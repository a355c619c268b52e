"""The four rooms and its doorway options, for the `simpleoptions` package."""

import random

from simpleoptions import BaseEnvironment, BaseOption, OptionAgent, PrimitiveOption

from hopt_core import option_tables


class Rooms(BaseEnvironment):
    """Plain lists keep a step as cheap as Python allows."""

    def __init__(self, grid):
        super().__init__()
        self.goal, self.states, self.actions = grid.first_goal, range(grid.states), list(range(grid.actions))
        self.beside = grid.neighbours().tolist()
        self.free = [[cell for cell in cells if cell != state] for state, cells in enumerate(self.beside)]
        self.starts = [state for state in self.states if state != self.goal]

    def reset(self, state=None):
        self.current_state = random.choice(self.starts)
        return self.current_state

    def step(self, action, state=None):
        state = self.current_state
        state = random.choice(self.free[state]) if random.random() < 1 / 3 else self.beside[state][action]
        self.current_state = state
        return state, float(state == self.goal), state == self.goal, {}

    def get_state_space(self):
        return self.states

    def get_available_actions(self, state=None):
        return self.actions

    def is_state_terminal(self, state=None):
        return state == self.goal

    close = render = get_action_space = get_initial_states = get_successors = (
        None  # required, but never called
    )


class Doorway(BaseOption):
    def __init__(self, number, moves, stops, starts):
        self.number, self.moves, self.stops, self.starts = number, moves, stops, starts

    def initiation(self, state):
        return self.starts[state]

    def policy(self, state, test=False):
        return self.moves[state]

    def termination(self, state):
        return self.stops[state]

    def __hash__(self):
        return self.number


def rival_work(grid, doorways, update, steps=50_000):
    """Its agent always makes both updates, so the one that is not being compared is switched off."""
    rooms, tables = Rooms(grid), option_tables(doorways, grid.states)
    primitives = [PrimitiveOption(action, rooms) for action in rooms.actions]
    options = [
        Doorway(k, [primitives[a] for a in actions.argmax(axis=1)], stops.tolist(), starts.tolist())
        for k, (actions, stops, starts) in enumerate(zip(tables.actions, tables.stops, tables.initiation))
    ]
    rooms.set_options(options + primitives)

    def work():
        random.seed(0)
        agent = OptionAgent(
            rooms, epsilon=0.1, macro_alpha=0.25, intra_option_alpha=0.25, gamma=grid.discount
        )
        setattr(agent, "intra_option_learn" if update == "smdp" else "macro_q_learn", lambda *_: None)
        agent.run_agent(1, steps, verbose_logging=False)
        return steps

    return work
