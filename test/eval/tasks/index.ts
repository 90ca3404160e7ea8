import type { Task } from '../task';
import { create } from './create';
import { edit } from './edit';
import { fix } from './fix';
import { refactor } from './refactor';

export const TASKS: Task[] = [...create, ...edit, ...fix, ...refactor];
