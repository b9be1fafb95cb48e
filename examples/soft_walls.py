"""A cart-pole and an acrobot against soft walls: modes, rollouts and the order of contacts.

Needs MuJoCo: `pip install '.[sim]'`.
"""

from reno_ros import identify
from reno_ros.physics.plants import PLANTS
from reno_ros.physics.simulation import Simulation
from reno_ros.switched.automaton import Automaton
from reno_ros.switched.scoring import balanced_accuracy

for name in ("cartpole", "acrobot"):
    training, _ = Simulation(PLANTS[name], seed=11).record(seconds=20)
    later, true_contacts = Simulation(PLANTS[name], seed=12).record(seconds=30)
    model = identify(training)
    contacts = model.predict(later).contacts
    print(f"== {name}\n{model.summary()}")
    print(f"Balanced accuracy on a new run: {balanced_accuracy(true_contacts, contacts):.3f}")
    print(f"The order of its contact states:\n{Automaton.learn([contacts])}\n")
