"""BrainMoE+: experts with closed-form solutions, and a gate that weighs them by held-out evidence."""
