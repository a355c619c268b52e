"""Option-critic on the four rooms as one hand-fused loop: the limit that `train` is measured against.

It does the published algorithm and nothing else: no settings, no checks, no other task.
"""

import math

import numba
import numpy as np

from hopt_core import FourRooms

DISCOUNT, TEMPERATURE, CRITIC_STEP, ACTOR_STEP, HORIZON = 0.99, 0.001, 0.5, 0.25, 1000
OPTIONS = ACTIONS = 4


@numba.njit(inline="always")
def softmax_draw(logits, row, chances, rng):
    best = max(logits[row, 0], logits[row, 1], logits[row, 2], logits[row, 3])
    total = 0.0
    for k in range(4):
        chances[k] = math.exp((logits[row, k] - best) * (1 / TEMPERATURE))
        total += chances[k]
    left, choice = rng.random(), 0
    for k in range(4):
        chances[k] /= total
        left -= chances[k]
        choice += left >= 0
    return min(choice, 3)


@numba.njit(nogil=True, error_model="numpy")
def run(beside, free, free_count, goal, moved_goal, steps, rng):
    states = len(beside)
    theta, q_u = np.zeros((states * OPTIONS, ACTIONS)), np.zeros((states * OPTIONS, ACTIONS))
    q, vartheta, chances = np.zeros((states, OPTIONS)), np.zeros((states, OPTIONS)), np.zeros(4)
    for episode in range(len(steps)):
        goal = moved_goal if episode == len(steps) // 2 else goal
        s = goal
        while s == goal:
            s = int(rng.random() * states)
        option = softmax_draw(q, s, chances, rng)
        for _ in range(HORIZON):
            row = s * OPTIONS + option
            action, slip = softmax_draw(theta, row, chances, rng), rng.random() * 3
            entered = free[s, int(slip * free_count[s])] if slip < 1 else beside[s, action]
            beta, target = 1 / (1 + math.exp(-vartheta[entered, option])), 1.0
            if entered != goal:
                best = max(q[entered, 0], q[entered, 1], q[entered, 2], q[entered, 3])
                target = DISCOUNT * ((1 - beta) * q[entered, option] + beta * best)
            q[s, option] += CRITIC_STEP * (target - q[s, option])
            q_u[row, action] += CRITIC_STEP * (target - q_u[row, action])
            move = ACTOR_STEP * (q_u[row, action] - q[s, option])
            for k in range(ACTIONS):
                theta[row, k] -= move * chances[k]
            theta[row, action] += move
            steps[episode] += 1
            if entered == goal:
                break
            best = max(q[entered, 0], q[entered, 1], q[entered, 2], q[entered, 3])
            vartheta[entered, option] -= ACTOR_STEP * beta * (1 - beta) * (q[entered, option] - best)
            if rng.random() < beta:
                option = softmax_draw(q, entered, chances, rng)
            s = entered


def fused_steps(episodes: int, runs: int) -> np.ndarray:
    """Steps [run, episode]."""
    rooms, steps, rng = FourRooms(), np.zeros((runs, episodes), np.int64), np.random.default_rng(0)
    beside = rooms.neighbours()
    blocked = beside == np.arange(rooms.states)[:, None]
    free = np.take_along_axis(beside, np.argsort(blocked, axis=1, kind="stable"), axis=1)
    for row in steps:
        run(beside, free, (~blocked).sum(axis=1), rooms.first_goal, rng.choice(rooms.goal_choices), row, rng)
    return steps
